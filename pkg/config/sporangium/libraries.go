package sporangium

import (
	"os"
	"path/filepath"
)

// librariesDir is lent to each sandbox, and never copied, so that its size costs a new spore nothing.
const librariesDir = "libraries"

// Libraries gives the real paths of a sporangium's libraries and of the default one's, the winner first.
func Libraries(configDir, name string) (dirs []string) {
	names := []string{name, Default}
	if name == "" || name == Default {
		names = names[1:]
	}
	for _, name := range names {
		dir := filepath.Join(Dir(configDir, name), librariesDir)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			if dir, err = filepath.EvalSymlinks(dir); err == nil {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}
