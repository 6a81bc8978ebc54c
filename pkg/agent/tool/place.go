package tool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxLinks = 40
	dirFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
)

var errProc = errors.New("it leads into /proc, which only a command can open")

// place is where a path leads. The kernel follows no link on the way there, and the place's directory stays open. So a command
// cannot swap in a link between the check of a place and its use.
type place struct {
	path    string   // absolute, with no links
	dir     int      // the deepest directory that exists
	missing []string // the directories between dir and name
	name    string
	stat    *unix.Stat_t // nil when nothing is there
}

// locate follows an absolute path. It reads each link as text, so the magic links under /proc cannot open this process's
// descriptors.
func locate(path string) (*place, error) {
	root, err := unix.Open("/", dirFlags, 0)
	if err != nil {
		return nil, err
	}
	w := walk{dirs: []int{root}, rest: components(path)}
	found, err := w.run()
	if err == nil {
		w.dirs = w.dirs[:len(w.dirs)-1] // the place now owns this descriptor
	}
	for _, dir := range w.dirs {
		_ = unix.Close(dir)
	}
	return found, err
}

type walk struct {
	dirs  []int    // the root, then one for each of names
	names []string // entered so far
	rest  []string
	links int
}

func components(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

func (w *walk) run() (*place, error) {
	for {
		name := "."
		if len(w.rest) > 0 {
			name, w.rest = w.rest[0], w.rest[1:]
		}
		if name == ".." {
			w.leave(1)
			continue
		}
		if name == "proc" && len(w.names) == 0 {
			return nil, errProc
		}
		var stat unix.Stat_t
		err := unix.Fstatat(w.dir(), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		switch {
		case errors.Is(err, unix.ENOENT) && !slices.Contains(w.rest, ".."):
			return w.arrive(append([]string{name}, w.rest...), nil)
		case err != nil:
		case stat.Mode&unix.S_IFMT == unix.S_IFLNK:
			err = w.follow(name)
		case len(w.rest) == 0:
			return w.arrive([]string{name}, &stat)
		default:
			err = w.enter(name)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (w *walk) dir() int { return w.dirs[len(w.dirs)-1] }

func (w *walk) enter(name string) error {
	dir, err := unix.Openat(w.dir(), name, dirFlags, 0)
	if err == nil {
		w.dirs, w.names = append(w.dirs, dir), append(w.names, name)
	}
	return err
}

func (w *walk) leave(levels int) {
	for range min(levels, len(w.names)) {
		_ = unix.Close(w.dir())
		w.dirs, w.names = w.dirs[:len(w.dirs)-1], w.names[:len(w.names)-1]
	}
}

func (w *walk) follow(name string) error {
	if w.links++; w.links > maxLinks {
		return unix.ELOOP
	}
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(w.dir(), name, target)
	if err != nil {
		return err
	}
	if target[0] == '/' {
		w.leave(len(w.names))
	}
	w.rest = append(components(string(target[:n])), w.rest...)
	return nil
}

func (w *walk) arrive(names []string, stat *unix.Stat_t) (*place, error) {
	// A host can mount proc in more places than one.
	var system unix.Statfs_t
	if unix.Fstatfs(w.dir(), &system) == nil && system.Type == unix.PROC_SUPER_MAGIC {
		return nil, errProc
	}
	last := len(names) - 1
	path := filepath.Join(slices.Concat([]string{"/"}, w.names, names)...)
	return &place{path: path, dir: w.dir(), missing: names[:last], name: names[last], stat: stat}, nil
}

func (p *place) close() { _ = unix.Close(p.dir) }

func (p *place) isDir() bool { return p.stat != nil && p.stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func (p *place) sameFile(q *place) bool {
	return p.path == q.path || p.stat != nil && q.stat != nil && p.stat.Dev == q.stat.Dev && p.stat.Ino == q.stat.Ino
}

func (p *place) makeParents() error {
	for ; len(p.missing) > 0; p.missing = p.missing[1:] {
		if err := unix.Mkdirat(p.dir, p.missing[0], 0o777); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
		dir, err := unix.Openat(p.dir, p.missing[0], dirFlags, 0)
		if err != nil {
			return err
		}
		p.close()
		p.dir = dir
	}
	return nil
}

// open opens the regular file at the place. It checks the file's type first, since opening a device or a FIFO has effects. It
// checks again afterwards, since a command may have swapped the file.
func (p *place) open(flags int) (*os.File, error) {
	if p.stat == nil {
		return nil, unix.ENOENT
	}
	if err := regular(p.stat); err != nil {
		return nil, err
	}
	file, err := openAt(p.dir, p.name, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if err = unix.Fstat(int(file.Fd()), p.stat); err == nil {
		err = regular(p.stat)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func regular(stat *unix.Stat_t) error {
	kind := "device"
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return nil
	case unix.S_IFDIR:
		kind = "directory"
	case unix.S_IFIFO:
		kind = "FIFO"
	case unix.S_IFSOCK:
		kind = "socket"
	}
	return errors.New("it is a " + kind + ", not a regular file")
}

func openAt(dir int, name string, flags int, mode uint32) (*os.File, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}
