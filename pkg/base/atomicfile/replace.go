// Package atomicfile replaces a file so that a reader, or a crash, sees all of the old one or all of the new.
//
//	err := atomicfile.Replace(path, text, 0o600)
//
// Replace is for the owner's own files. Where an agent can write, use ReplaceUnder, ReplaceIn or ReplaceAt.
package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// Safety says what a power cut may leave after a replacement.
type Safety int

const (
	// Durable leaves the new file. It syncs the file and its directory.
	Durable Safety = iota
	// OldOrNew may leave the old file. It syncs only the file.
	OldOrNew
	// Volatile may leave an empty file. It syncs nothing, and is for what can be made again.
	Volatile
)

// Replace writes a file durably, with exactly this mode. If path is a symbolic link, its target is replaced.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return ReplaceWith(path, mode, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

// ReplaceWith is Replace for content that write streams.
func ReplaceWith(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir, err := os.OpenFile(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return fault.Opening(filepath.Dir(path), err)
	}
	defer dir.Close()
	var begun bool
	err = ReplaceAt(int(dir.Fd()), filepath.Base(path), 0o600, Durable, func(draft *os.File) error {
		begun = true
		return cmp.Or(write(draft), draft.Chmod(mode))
	})
	if !begun {
		return fault.Opening(filepath.Dir(path), err)
	}
	return named(path, err)
}

// ReplaceUnder is ReplaceIn for a directory that is not open yet.
func ReplaceUnder(dir, path string, data []byte, mode fs.FileMode, safety Safety) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return ReplaceIn(root, path, data, mode, safety)
}

// ReplaceIn puts a file in place of a file, a link or an empty directory, and makes any missing parent directories. It follows
// no link out of root. The umask applies to mode.
func ReplaceIn(root *os.Root, path string, data []byte, mode fs.FileMode, safety Safety) error {
	if err := root.MkdirAll(filepath.Dir(path), mode|0o111); err != nil {
		return err
	}
	dir, err := root.OpenFile(filepath.Dir(path), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	at, name := int(dir.Fd()), filepath.Base(path)
	return named(path, ReplaceAt(at, name, mode, safety, func(draft *os.File) error {
		_, err := draft.Write(data)
		_ = unix.Unlinkat(at, name, unix.AT_REMOVEDIR)
		return err
	}))
}

// ReplaceAt calls fill to write a temporary file in an open directory, and then moves that file to name. A link at name is
// replaced, never followed. The umask applies to mode. If anything fails, the temporary file is removed.
func ReplaceAt(dir int, name string, mode fs.FileMode, safety Safety, fill func(draft *os.File) error) error {
	return swap(dir, name, safety, func(draft string) error {
		fd, err := unix.Openat(dir, draft, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(mode.Perm()))
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), name)
		if err = fill(file); err == nil && safety != Volatile {
			err = file.Sync()
		}
		return cmp.Or(err, file.Close())
	})
}

// SymlinkAt is ReplaceAt for a symbolic link.
func SymlinkAt(dir int, name, target string, safety Safety) error {
	return swap(dir, name, safety, func(draft string) error { return unix.Symlinkat(target, dir, draft) })
}

func swap(dir int, name string, safety Safety, create func(draft string) error) error {
	draft := ".spore-" + strconv.FormatUint(rand.Uint64(), 16)
	err := create(draft)
	if err == nil {
		err = unix.Renameat(dir, draft, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, draft, 0)
		return err
	}
	if safety == Durable {
		return syncDir(dir, ".")
	}
	return nil
}

// named adds the path to an error that came straight from the kernel.
func named(path string, err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok && errors.Unwrap(err) == nil {
		return &fs.PathError{Op: "write", Path: path, Err: errno}
	}
	return err
}
