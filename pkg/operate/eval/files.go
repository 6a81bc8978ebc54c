package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

// writeFiles writes files under dir. It follows no link out of dir, because a copied tree may contain one.
func writeFiles(dir string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644))
	}
	return err
}

// sumOfRowTree hashes a row's directory. It refuses one whose copy would show the agent a secret path.
func sumOfRowTree(dir string, secret []string) (string, error) {
	for _, path := range secret {
		if a, b := realPath(path), realPath(dir); sandbox.Within(a, b) || sandbox.Within(b, a) {
			return "", fault.New(fault.Usage, "a copy of %s would show the agent %s", dir, path).Hint("keep the tasks' files and the checks in separate directories")
		}
	}
	if _, err := os.ReadDir(dir); err != nil {
		return "", textfile.OpenError(dir, err)
	}
	return sumOfTree(os.DirFS(dir))
}

// sumOfTree hashes everything that os.CopyFS would copy.
func sumOfTree(tree fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		fmt.Fprintf(hash, "%q %v ", path, info.Mode()&(fs.ModeType|0o100))
		switch {
		case entry.IsDir():
			return nil
		case entry.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(tree, path)
			fmt.Fprintf(hash, "%q", target)
			return err
		case !entry.Type().IsRegular():
			return fault.New(fault.Usage, "%s is not a file, a directory or a link", path)
		}
		file, err := tree.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		fmt.Fprintln(hash, info.Size())
		_, err = io.Copy(hash, file)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}
