package beneath

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Links says which symbolic links a path may pass through.
type Links int

const (
	// NoLinks fails with ELOOP at any link.
	NoLinks Links = iota
	// InnerLinks follows the relative links that stay beneath the directory.
	InnerLinks
)

// ErrNotRegular refuses a directory, a FIFO, a socket or a device.
var ErrNotRegular = errors.New("it is not a regular file")

// noWait keeps an open from waiting on a FIFO, or taking a terminal.
const noWait = unix.O_NONBLOCK | unix.O_NOCTTY

// OpenFile opens a regular file that an agent controls. The caller trusts root, and path never leads out of it.
// A file that flags create has mode 0644.
func OpenFile(root, path string, flags int, links Links) (*os.File, fs.FileInfo, error) {
	open := openThroughNoLink
	if links == InnerLinks {
		open = openThroughInnerLinks
	}
	file, err := open(root, path, flags)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, &fs.PathError{Op: "open", Path: file.Name(), Err: ErrNotRegular}
	}
	return file, info, nil
}

func openThroughInnerLinks(root, path string, flags int) (*os.File, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.OpenFile(path, flags|noWait, 0o644)
}

func openThroughNoLink(root, path string, flags int) (*os.File, error) {
	dir, err := os.OpenFile(root, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := filepath.Join(root, path)
	fd, err := OpenAt(int(dir.Fd()), path, flags)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// OpenAt opens a path of any type without following a link. If the path leaves the open directory at, it fails with EXDEV,
// unless at is AT_FDCWD.
func OpenAt(at int, path string, flags int) (int, error) {
	if at != unix.AT_FDCWD && !filepath.IsLocal(path) {
		return -1, unix.EXDEV
	}
	parent, name := filepath.Split(filepath.Clean(path))
	if parent == "" {
		return openName(at, name, flags)
	}
	dir, err := openParent(at, parent)
	if err != nil {
		return -1, err
	}
	defer unix.Close(dir)
	return openName(dir, cmp.Or(name, "."), flags)
}

// openParent takes one system call if it can. Otherwise it goes name by name, because a sandbox has no openat2.
func openParent(at int, path string) (fd int, err error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY
	if fd, err = unix.Openat2(at, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}); err == nil || errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	for i, name := range strings.Split(strings.TrimSuffix(path, "/"), "/") {
		if fd, err = openName(at, cmp.Or(name, "/"), flags); i > 0 {
			_ = unix.Close(at)
		}
		if at = fd; err != nil {
			break
		}
	}
	return fd, err
}

func openName(dir int, name string, flags int) (fd int, err error) {
	for err = unix.EINTR; err == unix.EINTR; {
		fd, err = unix.Openat(dir, name, flags|noWait|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o644)
	}
	var stat unix.Stat_t
	if err == unix.ENOTDIR && unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		err = unix.ELOOP
	}
	return fd, err
}
