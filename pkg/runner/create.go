package runner

import (
	"os"
	"path/filepath"
)

// createIn writes a new file beneath dir, in place of whatever an agent has put at its path.
func createIn(dir, path, text string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return createBeneath(root, path, text)
}

func createBeneath(root *os.Root, path, text string) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	_ = root.Remove(path)
	file, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}
