// Package beneath works in a directory that someone else can change at any moment.
//
// OpenFile opens one file there. A Dir walks a tree. Each step takes a single name and follows no link, so nothing leads
// outside. Only regular files are read. If the owner has removed their own permissions with chmod, a Dir adds them for the
// moment and then restores the mode.
package beneath

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
)

// Need is the owner's permission bits that an operation needs.
type Need uint32

// The needs of each kind of operation.
const (
	Reading Need = 0o500
	Writing Need = 0o700
)

// Dir is an open directory.
type Dir struct {
	// Stat is as it was when the directory was opened.
	Stat   unix.Stat_t
	file   *os.File
	fd     int
	lifted bool
	// reached says that fd came from Reach, and cannot be read.
	reached bool
}

// Open opens a directory by a path with no links in it.
func Open(path string, need Need) (*Dir, error) {
	dir, err := open(unix.AT_FDCWD, path, unix.O_DIRECTORY, need)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return dir, nil
}

// OpenTrusted opens a directory by a path that may have links in it, from the open directory at.
func OpenTrusted(at int, path string) (*Dir, error) {
	fd, err := unix.Openat(at, path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return open(fd, ".", unix.O_DIRECTORY, Reading)
}

// Enter opens a directory in this one.
func (d *Dir) Enter(name string, need Need) (*Dir, error) {
	if name == ".." {
		return nil, unix.EINVAL
	}
	return open(d.fd, name, unix.O_DIRECTORY, need)
}

// Reach is Enter for a directory that is unlikely to be listed. It is cheaper, since the kernel checks no right to read it.
func (d *Dir) Reach(name string) (*Dir, error) {
	dir, err := open(d.fd, name, unix.O_DIRECTORY|unix.O_PATH, 0)
	if err == nil {
		dir.reached = true
	}
	return dir, err
}

func open(at int, name string, flags int, need Need) (*Dir, error) {
	fd, err := OpenAt(at, name, flags)
	closed := errors.Is(err, unix.EACCES)
	if closed {
		fd, err = OpenAt(at, name, flags&unix.O_DIRECTORY|unix.O_PATH)
	}
	if err != nil {
		return nil, err
	}
	d := &Dir{fd: fd}
	if err = unix.Fstat(fd, &d.Stat); err == nil && Need(d.Stat.Mode)&need != need && d.Stat.Uid != 0 && int(d.Stat.Uid) == os.Geteuid() {
		d.lifted = unix.Chmod(byNumber(fd), d.Stat.Mode|uint32(need)) == nil
	}
	if err == nil && closed {
		var reopened int
		if reopened, err = unix.Open(byNumber(fd), flags|noWait|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Close(fd)
			d.fd = reopened
		}
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func byNumber(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Close releases the directory.
func (d *Dir) Close() {
	if d.lifted {
		_ = unix.Chmod(byNumber(d.fd), d.Stat.Mode)
	}
	if d.file != nil {
		_ = d.file.Close()
	} else {
		_ = unix.Close(d.fd)
	}
}

// At runs job on the directory that holds a path below root, with the path's last name.
func At(root, path string, need Need, job func(dir *Dir, name string) error) error {
	names := strings.Split(path, "/")
	if slices.Contains(names, "..") {
		return unix.EINVAL
	}
	last := len(names) - 1
	dir, err := openBelow(root, names[:last], need)
	if err != nil {
		return err
	}
	defer dir.Close()
	return job(dir, names[last])
}

// openBelow opens a directory in one step if it can. Otherwise it opens each directory on the way, which may be closed.
func openBelow(root string, names []string, need Need) (*Dir, error) {
	if len(names) == 0 {
		return Open(root, need)
	}
	if slices.Contains(names, "") {
		return nil, unix.EXDEV
	}
	if dir, err := Open(filepath.Join(root, filepath.Join(names...)), need); err == nil || errors.Is(err, unix.ENOENT) {
		return dir, err
	}
	dir, err := Open(root, Reading)
	for i := 0; err == nil && i < len(names); i++ {
		outer, needed := dir, Reading
		if i == len(names)-1 {
			needed = need
		}
		dir, err = outer.Enter(names[i], needed)
		outer.Close()
	}
	return dir, err
}

// ReadFile reads a regular file, and follows no link. For a file over limit, it returns limit bytes and EFBIG.
func ReadFile(root, path string, limit int64) (content []byte, err error) {
	err = At(root, path, Reading, func(dir *Dir, name string) error {
		content, err = dir.Read(name, limit)
		return err
	})
	return content, err
}

// Gone reports whether an error means that nothing of the expected kind is at a path.
func Gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// Entry is a name in a directory.
type Entry struct {
	Name string
	Type fs.FileMode
}

// List returns the entries, sorted by name. It may be called only once.
func (d *Dir) List() ([]Entry, error) { return d.ListUpTo(-1) }

// ListUpTo is List for a directory that may be huge. If most is positive, it reads no more entries than that.
func (d *Dir) ListUpTo(most int) ([]Entry, error) {
	if d.reached {
		readable, err := d.Enter(".", 0)
		if err != nil {
			return nil, err
		}
		defer readable.Close()
		return readable.ListUpTo(most)
	}
	d.file = os.NewFile(uintptr(d.fd), byNumber(d.fd))
	found, err := d.file.ReadDir(most)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	entries := make([]Entry, len(found))
	for i, entry := range found {
		entries[i] = Entry{entry.Name(), entry.Type()}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

// Lstat describes an entry, and not what it links to.
func (d *Dir) Lstat(name string, stat *unix.Stat_t) error {
	return unix.Fstatat(d.fd, name, stat, unix.AT_SYMLINK_NOFOLLOW)
}

// Born is when an entry's inode was made, in Unix nanoseconds, if the file system knows.
func (d *Dir) Born(name string) (int64, bool) {
	var stat unix.Statx_t
	err := unix.Statx(d.fd, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	return stat.Btime.Sec*int64(time.Second) + int64(stat.Btime.Nsec), err == nil && stat.Mask&unix.STATX_BTIME != 0 && stat.Btime.Sec != 0
}

// Read returns the content of a regular file. For a file over limit, it returns limit bytes and EFBIG.
func (d *Dir) Read(name string, limit int64) ([]byte, error) {
	file, err := open(d.fd, name, unix.O_RDONLY, 0o400)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, unix.EINVAL
	}
	file.file = os.NewFile(uintptr(file.fd), name)
	content := make([]byte, min(file.Stat.Size, limit))
	n, err := io.ReadFull(file.file, content)
	switch {
	case file.Stat.Size > limit:
		err = unix.EFBIG
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		err = nil // it has just shrunk
	}
	return content[:n], err
}

// OpenFile opens a regular file for reading.
func (d *Dir) OpenFile(name string) (*os.File, error) {
	file, err := open(d.fd, name, unix.O_NONBLOCK|unix.O_NOCTTY, 0o400)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, unix.EINVAL
	}
	fd, err := unix.FcntlInt(uintptr(file.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Link gives an entry another name, at a path on the same mount.
func (d *Dir) Link(name, path string) error { return unix.Linkat(d.fd, name, unix.AT_FDCWD, path, 0) }

// Readlink returns a link's target.
func (d *Dir) Readlink(name string) ([]byte, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(d.fd, name, target[:])
	return slices.Clone(target[:max(n, 0)]), err
}

// Remove deletes a file, a link or an empty directory.
func (d *Dir) Remove(name string) error {
	if err := unix.Unlinkat(d.fd, name, 0); err != unix.EISDIR {
		return err
	}
	return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR)
}

// Move renames an entry, and replaces nothing.
func (d *Dir) Move(name string, to *Dir, newName string) error {
	return unix.Renameat2(d.fd, name, to.fd, newName, unix.RENAME_NOREPLACE)
}

// Put makes an entry with the type and permissions in mode. For a link, content is the target. A file or link replaces an
// existing file or link atomically. An existing directory is kept. The owner is set if that is allowed.
func (d *Dir) Put(name string, mode, uid, gid uint32, content []byte) error {
	switch mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return d.putDir(name, mode, uid, gid)
	case unix.S_IFLNK:
		if err := atomicfile.SymlinkAt(d.fd, name, string(content), atomicfile.OldOrNew); err != nil {
			return err
		}
		var stat unix.Stat_t
		if link, err := OpenAt(d.fd, name, unix.O_PATH); err == nil {
			if unix.Fstat(link, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
				_ = unix.Fchownat(link, "", int(uid), int(gid), unix.AT_EMPTY_PATH)
			}
			_ = unix.Close(link)
		}
		return nil
	}
	return atomicfile.ReplaceAt(d.fd, name, 0o600, atomicfile.OldOrNew, func(draft *os.File) error {
		_, err := draft.Write(content)
		return cmp.Or(err, own(int(draft.Fd()), mode, uid, gid))
	})
}

func (d *Dir) putDir(name string, mode, uid, gid uint32) error {
	if err := unix.Mkdirat(d.fd, name, 0o700); err != nil && err != unix.EEXIST {
		return err
	}
	made, err := d.Enter(name, Reading)
	if err != nil {
		return err
	}
	defer made.Close()
	made.lifted = false
	return own(made.fd, mode, uid, gid)
}

func own(fd int, mode, uid, gid uint32) error {
	if unix.Fchown(fd, int(uid), int(gid)) != nil {
		mode &^= unix.S_ISUID | unix.S_ISGID // they would give the rights of the wrong owner
	}
	return unix.Fchmod(fd, mode&0o7777)
}

// Now reads the clock that the kernel uses for files' times, in Unix nanoseconds. It lags the true time by up to a kernel tick.
func Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	return now.Nano()
}

// Stamp returns a file's change time, or zero if that is so close to now that a further change might not alter it.
func Stamp(stat *unix.Stat_t, now int64) int64 {
	grain := 20 * time.Millisecond
	if stat.Ctim.Nsec == 0 {
		grain = 2 * time.Second
	}
	if stat.Ctim.Nano() > now-int64(grain) {
		return 0
	}
	return stat.Ctim.Nano()
}
