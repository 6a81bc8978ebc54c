// Package layers keeps what a spore has added to the user's caches.
//
// The kernel lets one sandbox at a time write a layer. So each run takes the first numbered slot that is free,
// and sees the other slots beneath its own:
//
//	ROOT/0/lock
//	ROOT/0/kept/GOCACHE/     what the runs in this slot have added
//	ROOT/0/once/GOCACHE/     the same, for a run that must leave nothing behind
//	ROOT/0/clean/GOCACHE/    copies of the user's files that hold a credential, without it
//	ROOT/0/work/GOCACHE/     the kernel's
package layers

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	kept, once, clean, work, empty = "kept", "once", "clean", "work", "empty"
	// maxLower keeps a mount's options within a page.
	maxLower = 32
)

// Slot is one run's place for its changes.
type Slot struct {
	sandbox.Layers
	dir  string
	lock *os.File
}

// Take prepares a slot for some caches. Unless keep is set, what the run adds is deleted when the run ends.
func Take(root string, caches []devtools.Cache, keep bool) (*Slot, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	s := &Slot{Layers: sandbox.Layers{Root: root, Empty: empty}}
	var name string
	for number := 0; s.lock == nil; number++ {
		name = strconv.Itoa(number)
		s.dir = filepath.Join(root, name)
		err := s.makeDir(name)
		if err == nil {
			s.lock, err = filelock.Whole().Open(filepath.Join(s.dir, "lock"), false)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.Upper, s.Work = path.Join(name, once), path.Join(name, work); keep {
		s.Upper = path.Join(name, kept)
	}
	for number := range maxLower {
		layer := path.Join(strconv.Itoa(number), kept)
		if _, err := os.Lstat(filepath.Join(root, path.Dir(layer))); err != nil {
			break
		} else if layer != s.Upper {
			s.Lower = append(s.Lower, layer)
		}
	}
	s.Lower = append(s.Lower, path.Join(name, clean))
	if err := s.prepare(caches); err != nil {
		_ = s.lock.Close()
		return nil, err
	}
	return s, nil
}

func (s *Slot) prepare(caches []devtools.Cache) error {
	err := errors.Join(s.markInUse(), sandbox.RemoveTree(filepath.Join(s.dir, once)), s.makeDir(empty))
	for _, cache := range caches {
		upper := path.Join(s.Upper, cache.Name)
		// An agent may have removed the permissions of its layer's top directory. The kernel does that to its own work directory,
		// and refuses to mount while the last mount's mark is still there.
		scratch := filepath.Join(s.Root, s.Work, cache.Name, "work")
		_ = os.Chmod(scratch, 0o700)
		err = errors.Join(err, s.makeDir(upper), os.Chmod(filepath.Join(s.Root, upper), 0o755),
			s.makeDir(path.Join(s.Work, cache.Name)), sandbox.RemoveTree(scratch), cover(filepath.Join(s.dir, clean, cache.Name), cache))
		for _, layer := range append([]string{s.Upper}, s.Lower[:len(s.Lower)-1]...) {
			if cache.Index != "" {
				dropStale(filepath.Join(s.Root, layer, cache.Name), cache)
			}
		}
	}
	return err
}

func (s *Slot) makeDir(below string) error { return os.MkdirAll(filepath.Join(s.Root, below), 0o755) }

// markInUse records that the slot is in use. It first empties a slot that was in use when the machine went down, since nothing in
// a layer is synced.
func (s *Slot) markInUse() error {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if earlier, _ := os.ReadFile(s.lock.Name()); len(earlier) > 0 && string(earlier) != string(boot) {
		if err := errors.Join(sandbox.RemoveTree(filepath.Join(s.dir, kept)), os.RemoveAll(filepath.Join(s.dir, clean))); err != nil {
			return err
		}
	}
	_, err := s.lock.WriteAt(boot, 0)
	return err
}

// dropStale deletes the layer's copies of index files that the user's own tool has updated since. An old copy would hide newer
// versions of packages.
func dropStale(layer string, cache devtools.Cache) {
	root, err := os.OpenRoot(layer)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), cache.Index, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		users, missing := os.Lstat(filepath.Join(cache.Path, name))
		switch {
		case missing != nil && entry.IsDir():
			return fs.SkipDir
		case missing == nil && !entry.IsDir():
			if own, err := entry.Info(); err == nil && users.ModTime().After(own.ModTime()) {
				_ = root.Remove(name) // at worst the tool fetches the entry again
			}
		}
		return nil
	})
}

// Release frees the slot, once its sandbox has ended.
func (s *Slot) Release() {
	if s == nil {
		return
	}
	_ = sandbox.RemoveTree(filepath.Join(s.dir, once)) // the next run in this slot tries again
	_ = s.lock.Truncate(0)
	_ = s.lock.Close()
}
