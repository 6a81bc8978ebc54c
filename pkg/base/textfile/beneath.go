package textfile

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// OpenBeneath opens a regular file under dir through no symbolic link at all, and gives its size.
func OpenBeneath(dir, name string) (*os.File, int64, error) {
	parent, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, 0, OpenError(dir, err)
	}
	defer parent.Close()
	fd, err := unix.Openat2(int(parent.Fd()), name, &unix.OpenHow{Flags: uint64(ReadFlags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, 0, OpenError(name, err)
	}
	file := os.NewFile(uintptr(fd), filepath.Join(dir, name))
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, 0, fault.New(fault.Usage, "%s is not a regular file", name)
	}
	return file, info.Size(), nil
}
