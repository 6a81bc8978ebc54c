package workspace

import (
	"errors"
	"io/fs"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Unmeasured is the free space of a file system that tells no size, as ramfs and many FUSE mounts do.
const Unmeasured int64 = math.MaxInt64

// FreeSpace is what can still be written where dir is or, if it is not there yet, would be.
func FreeSpace(dir string) int64 {
	var disk unix.Statfs_t
	switch err := unix.Statfs(dir, &disk); {
	case errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir):
		return FreeSpace(filepath.Dir(dir))
	case err != nil || disk.Blocks == 0:
		return Unmeasured
	}
	return int64(disk.Bavail) * disk.Frsize
}
