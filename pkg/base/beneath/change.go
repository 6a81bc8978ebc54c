package beneath

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Create makes a new regular file, and calls fill to write it. It does not sync. The owner is set if that is allowed.
func (d *Dir) Create(name string, mode, uid, gid uint32, fill func(*os.File) error) error {
	fd, err := unix.Openat(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	return cmp.Or(fill(file), own(fd, mode, uid, gid), file.Close())
}

// Overwrite calls fill to write a regular file in place, so all its hard links change too.
func (d *Dir) Overwrite(name string, fill func(*os.File) error) error {
	target, err := open(d.fd, name, unix.O_WRONLY, 0o200)
	if err != nil {
		return err
	}
	defer target.Close()
	if target.Stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return unix.EINVAL
	}
	target.file = os.NewFile(uintptr(target.fd), name)
	return fill(target.file)
}

// MoveOver renames an entry, in place of any file or link with the new name.
func (d *Dir) MoveOver(name string, to *Dir, newName string) error {
	return unix.Renameat(d.fd, name, to.fd, newName)
}

// Chmod sets the permissions of an entry that is not a link.
func (d *Dir) Chmod(name string, mode uint32) error {
	fd, err := OpenAt(d.fd, name, unix.O_PATH)
	if err != nil {
		return err
	}
	return cmp.Or(unix.Chmod(byNumber(fd), mode&0o7777), unix.Close(fd))
}

// SetModified sets an entry's time of modification, in Unix nanoseconds.
func (d *Dir) SetModified(name string, modified int64) error {
	return unix.UtimesNanoAt(d.fd, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(modified)}, unix.AT_SYMLINK_NOFOLLOW)
}

// fewSyncs is the most files for which syncing each is quicker than syncing the whole file system.
const fewSyncs = 100

// Sync makes some files and directories below root durable. It skips those that no longer exist.
func Sync(root string, paths []string) error {
	sync := unix.Fsync
	if len(paths) > fewSyncs {
		sync, paths = unix.Syncfs, []string{"."}
	}
	for _, path := range paths {
		err := At(root, path, Reading, func(dir *Dir, name string) error {
			entry, err := open(dir.fd, name, unix.O_RDONLY, 0o400)
			if err != nil {
				return err
			}
			defer entry.Close()
			return sync(entry.fd)
		})
		if err != nil && !Gone(err) && !errors.Is(err, unix.EINVAL) { // some file systems cannot sync a directory
			return err
		}
	}
	return nil
}

// Fd is valid until the directory is closed.
func (d *Dir) Fd() int { return d.fd }
