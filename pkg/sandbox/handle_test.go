package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

func TestGrantWithHandleIsForThatDirectoryAlone(t *testing.T) {
	for name, replace := range map[string]func(path string) error{
		"by another": func(path string) error { return os.Mkdir(path, 0o700) },
		"by a link":  func(path string) error { return os.Symlink(path+".moved", path) },
		"by itself":  func(path string) error { return os.Rename(path+".moved", path) },
	} {
		dir, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		path := filepath.Join(dir, "cell")
		must(t, os.Mkdir(path, 0o700))
		handle, err := os.Open(path)
		must(t, err)
		t.Cleanup(func() { _ = handle.Close() })
		open := func() error {
			laid, err := layOut(Policy{Mode: Unsafe, Grants: []Grant{{Path: path, Handle: handle}}}, identity{}, InnerDir)
			if err != nil {
				return err
			}
			var sent Mount
			text, _ := laid.mounts[path].MarshalText()
			must(t, sent.UnmarshalText(text))
			fd, err := sent.ID.Open(sent.Source)
			if err == nil {
				_ = unix.Close(fd)
			}
			return err
		}
		must(t, os.Rename(path, path+".moved"))
		must(t, replace(path))
		if err := open(); fault.Is(err, fault.ContainFailed) == (name == "by itself") {
			t.Errorf("replaced %s: got %v", name, err)
		}
	}
}
