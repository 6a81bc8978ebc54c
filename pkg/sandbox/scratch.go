package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/sandbox/label"
)

// makeScratch makes Dir and Tmp on the host, for a sandbox that has no file system of its own.
func (s *Sandbox) makeScratch(policy Policy, user identity) (err error) {
	const longestParent = 70 // the door's path must fit a socket address
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil || len(parent) > longestParent || !filepath.IsAbs(parent) || user.foreign() {
		parent = "/tmp"
	}
	if s.plan.Scratch, err = os.MkdirTemp(parent, "spore-"); err != nil {
		return err
	}
	s.Dir, s.Tmp = s.plan.Scratch+"/run", s.plan.Scratch+"/tmp"
	err = errors.Join(os.Mkdir(s.Dir, 0o700), os.Mkdir(s.Tmp, 0o700))
	for name, program := range policy.Programs {
		err = errors.Join(err, os.Symlink(program, filepath.Join(s.Dir, name)))
	}
	owned := []string{s.Dir, s.Tmp}
	for name, text := range policy.Files {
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

// Clear ends a sandbox that has no namespaces to take its processes and files with them.
// Both sides call it, since either may be killed.
func (p Plan) Clear() error {
	label.Kill(p.Label.Shares)
	if os.RemoveAll(p.Scratch) == nil {
		return nil
	}
	root, err := os.OpenRoot(p.Scratch)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	// Go's module cache, for one, is made of read-only directories.
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(p.Scratch)
}
