package sandbox

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// FileID identifies a file, for as long as the file is held open. The zero FileID matches any file.
type FileID struct{ Device, Inode uint64 }

// identify returns the FileID of the grant's Handle. found is what the grant's path leads to now, and links is the number of links
// on the way.
func (g Grant) identify(found fs.FileInfo, links int) (FileID, error) {
	if g.Handle == nil {
		return FileID{}, nil
	}
	held, err := g.Handle.Stat()
	if err != nil {
		return FileID{}, err
	}
	if links > 0 || found.Mode().Type() != held.Mode().Type() {
		return FileID{}, replaced(g.Path)
	}
	stat := held.Sys().(*syscall.Stat_t)
	return FileID{stat.Dev, stat.Ino}, nil
}

// Open is like OpenPath, but fails if the path no longer leads to this file.
func (id FileID) Open(path string) (int, error) {
	fd, err := OpenPath(path)
	if err != nil || id == (FileID{}) {
		return fd, err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || (FileID{stat.Dev, stat.Ino}) != id {
		_ = unix.Close(fd)
		return -1, replaced(path)
	}
	return fd, nil
}

func replaced(path string) error {
	return fault.New(fault.ContainFailed, "%q was replaced after it was granted", path).Hint("leave it in place while it is in use")
}
