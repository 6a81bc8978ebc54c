package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/sandbox/label"
)

// makeScratch makes Dir and Tmp on the host, for a sandbox that has no file system of its own.
func (s *Sandbox) makeScratch(user identity) (err error) {
	const longestParent = 70 // the door's path must fit a socket address
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil || len(parent) > longestParent || !filepath.IsAbs(parent) || user.foreign() {
		parent = "/tmp"
	}
	if s.plan.Scratch, err = os.MkdirTemp(parent, "spore-"); err != nil {
		return err
	}
	s.Dir, s.Tmp = s.plan.Scratch+"/run", s.plan.Scratch+"/tmp"
	return errors.Join(os.Mkdir(s.Dir, 0o700), os.Mkdir(s.Tmp, 0o700))
}

func (s *Sandbox) fillScratch(programs, files map[string]string, user identity) (err error) {
	for name, program := range programs {
		err = errors.Join(err, os.Symlink(program, filepath.Join(s.Dir, name)))
	}
	owned := []string{s.Dir, s.Tmp}
	for name, text := range files {
		owned = append(owned, filepath.Join(s.Dir, name))
		err = errors.Join(err, os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o400))
	}
	if user.foreign() {
		for _, path := range append(owned, s.plan.Scratch) {
			err = errors.Join(err, os.Lchown(path, user.host.uid, user.host.gid))
		}
	}
	return err
}

// Clear kills the processes and removes the files of a sandbox that has no namespaces to do that. Both the owner and spore-confine
// call it, since either may be killed.
func (p Plan) Clear() error {
	label.Kill(p.Label.Shares)
	return RemoveTree(p.Scratch)
}

// RemoveTree is os.RemoveAll, also for directories that a command made read-only, as Go's module cache is.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil {
		makeWritable(root)
	}
	return os.RemoveAll(dir)
}

func makeWritable(root *os.Root) {
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() && root.Chmod(entry.Name(), 0o700) == nil {
			if inner, err := root.OpenRoot(entry.Name()); err == nil {
				makeWritable(inner)
			}
		}
	}
}
