package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Existing is what Move does with an entry that is in its way.
type Existing uint

const (
	// Overwrite replaces a file with a file, or an empty directory with a directory.
	Overwrite Existing = 0
	// Refuse fails with fs.ErrExist.
	Refuse Existing = unix.RENAME_NOREPLACE
	// Exchange swaps the two entries.
	Exchange Existing = unix.RENAME_EXCHANGE
)

// Move renames a file or a directory, and syncs the destination's directory. The caller must sync the content first.
func Move(from, to string, existing Existing) error {
	if err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, uint(existing)); err != nil {
		return &os.PathError{Op: "move " + from + " to", Path: to, Err: err}
	}
	return named(to, syncDir(unix.AT_FDCWD, filepath.Dir(to)))
}

// Sync makes files and directories durable, all at once, so that the file system can commit them together.
func Sync(paths ...string) error {
	failures := make([]error, len(paths))
	var syncs sync.WaitGroup
	for i, path := range paths {
		syncs.Go(func() {
			file, err := os.Open(path)
			if err == nil {
				err = errors.Join(file.Sync(), file.Close())
			}
			failures[i] = err
		})
	}
	syncs.Wait()
	return cmp.Or(failures...)
}

// SyncTree makes a directory and all that it holds durable. Call it before Move, or a power cut may leave empty files.
func SyncTree(dir string) error {
	const few = 64 // each takes a thread and a descriptor
	var paths []string
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if len(paths) > few {
			return fs.SkipAll
		}
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && len(paths) <= few {
		if err = Sync(paths...); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	// For a large tree, or one with a file that cannot be opened, sync the whole file system.
	root, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(root.Fd())), root.Close())
}

// syncDir ignores a directory that we may write but not read, and a file system that cannot sync directories.
func syncDir(at int, path string) error {
	fd, err := unix.Openat(at, path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		dir := os.NewFile(uintptr(fd), path)
		err = cmp.Or(dir.Sync(), dir.Close())
	}
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return err
}
