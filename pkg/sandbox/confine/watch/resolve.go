package watch

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
)

// inode tells one file from another.
type inode struct{ device, number uint64 }

// place is a name in a directory, and what is there. If name is empty, dir is a file that has no name.
type place struct {
	dir  int
	name string
	// slash is the slash that the caller put after the name, if any. dots is true if the caller wrote "." or ".." as the name.
	slash string
	dots  bool
	// path is the real path. If it is in a watched tree, below is the part after that tree's root.
	path, below string
	tree        int
	stat        unix.Stat_t
}

func (p *place) exists() bool        { return p.stat.Mode != 0 }
func (p *place) is(kind uint32) bool { return p.stat.Mode&unix.S_IFMT == kind }
func (p *place) watched() bool       { return p.below != "" }
func (p *place) inode() inode        { return inode{p.stat.Dev, p.stat.Ino} }

// look updates p.stat with what is at the place now.
func (p *place) look() error {
	err := unix.Fstatat(p.dir, p.name, &p.stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
	if err == unix.ENOENT {
		p.stat, err = unix.Stat_t{}, nil
	}
	return err
}

func (p *place) target() (string, error) { return readLink(p.dir, p.name) }

func typeOf(mode uint32) fs.FileMode {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}

func readLink(dir int, name string) (string, error) {
	var target [unix.PathMax]byte
	size, err := unix.Readlinkat(dir, name, target[:])
	return string(target[:max(size, 0)]), err
}

// resolve finds what a path means to the caller, if the view may write there.
func (r *request) resolve(arg pathArg, follow bool) (*place, error) {
	name, err := r.text(arg.address)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, unix.ENOENT
	}
	from := r.root
	if name[0] != '/' {
		if from, err = r.descriptor(int32(arg.at)); err != nil {
			return nil, err
		}
	}
	p, err := r.walk(from, name, follow)
	if errors.Is(err, unix.EACCES) {
		r.covered = r.coveredFolder(from, name)
	}
	return r.allowed(p, err)
}

// resolveDescriptor is resolve for a file that the caller has open.
func (r *request) resolveDescriptor(number uint64) (*place, error) {
	fd, err := r.descriptor(int32(number))
	if err != nil {
		return nil, err
	}
	return r.allowed(r.placeOf(fd))
}

func (r *request) allowed(p *place, err error) (*place, error) {
	switch {
	case err != nil:
		return nil, err
	case !r.Waits():
		return nil, unix.ESRCH
	case p.name == "":
		return p, nil
	}
	for above := p.path; above != ""; above = above[:strings.LastIndexByte(above, '/')] {
		if writable, mounted := r.writable[above]; writable {
			return p, nil
		} else if mounted {
			if above == p.path && p.watched() && !p.is(unix.S_IFDIR) {
				r.covered = p
			}
			break
		}
	}
	return nil, errElsewhere
}

// walk resolves a path, and follows links itself. The kernel would resolve an absolute link, and /proc/self, for this process and
// not for the caller.
func (r *request) walk(from int, rest string, follow bool) (*place, error) {
	const maxLinks = 40
	for range maxLinks {
		trimmed := strings.Trim(rest, "/")
		parent, name := path.Split(trimmed)
		dots := name == "" || name == "." || name == ".."
		if dots {
			parent = trimmed
		}
		dir, err := r.enter(from, parent)
		switch {
		case errors.Is(err, unix.ELOOP):
			dir, name, rest, err = r.firstLink(from, rest)
		case err == nil && dots:
			p, err := r.placeOf(dir)
			if err == nil {
				p.dots = true
			}
			return p, err
		case err == nil:
			p := &place{dir: dir, name: name}
			if strings.HasSuffix(rest, "/") {
				p.slash = "/"
			}
			if err := p.look(); err != nil {
				return nil, err
			} else if !follow || !p.is(unix.S_IFLNK) {
				return p, r.locate(p)
			}
			rest = p.slash
		}
		if err != nil {
			return nil, err
		}
		if from, rest, err = r.throughLink(dir, name, rest); err != nil {
			return nil, err
		}
	}
	return nil, unix.ELOOP
}

func (r *request) enter(from int, dir string) (int, error) {
	if dir == "" {
		return from, nil
	}
	return r.hold(unix.Openat2(from, dir, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}))
}

// firstLink goes along a path up to its first link. What is left after that starts with a slash.
func (r *request) firstLink(from int, way string) (dir int, name, rest string, err error) {
	way = strings.TrimLeft(way, "/")
	for end := range len(way) {
		if way[end] != '/' {
			continue
		}
		var stat unix.Stat_t
		if unix.Fstatat(from, way[:end], &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			parent, name := path.Split(way[:end])
			dir, err = r.enter(from, parent)
			return dir, name, way[end:], err
		}
	}
	return 0, "", "", unix.ELOOP
}

// throughLink returns the directory and the path with which to continue after a link. Of the links in /proc, it follows only the
// caller's own.
func (r *request) throughLink(dir int, name, rest string) (from int, way string, err error) {
	var system unix.Statfs_t
	if unix.Fstatfs(dir, &system) != nil || system.Type != unix.PROC_SUPER_MAGIC {
		target, err := readLink(dir, name)
		if strings.HasPrefix(target, "/") {
			dir = r.root
		}
		return dir, target + rest, err
	}
	entry, way, _ := strings.Cut(strings.TrimLeft(rest, "/"), "/")
	switch own := name == "self" || name == "thread-self"; {
	case own && entry == "root":
		return r.root, way, nil
	case own && entry == "cwd":
		from, err = r.descriptor(unix.AT_FDCWD)
		return from, way, err
	case own && entry == "fd":
		entry, way, _ = strings.Cut(way, "/")
		if number, err := strconv.ParseUint(entry, 10, 31); err == nil {
			from, err = r.descriptor(int32(number))
			return from, way, err
		}
	}
	return 0, "", errElsewhere
}

// locate works out a place's real path.
func (r *request) locate(p *place) error {
	dir, err := readLink(r.descriptors, strconv.Itoa(p.dir))
	if err != nil {
		return err
	}
	if !strings.HasPrefix(dir, "/") {
		return errElsewhere
	}
	p.path = strings.TrimSuffix(dir, "/") + "/" + p.name
	for i := range r.trees {
		if root := r.trees[i].Root; p.path != root && sandbox.Within(p.path, root) {
			p.tree, p.below = i, p.path[len(root)+1:]
		}
	}
	return nil
}

// at returns the place at a real path.
func (r *request) at(full string) (*place, error) {
	parent, name := path.Split(full[1:])
	dir, err := r.enter(r.root, parent)
	if err != nil {
		return nil, err
	}
	p := &place{dir: dir, name: name}
	if err := p.look(); err != nil {
		return nil, err
	}
	return p, r.locate(p)
}

// placeOf finds the name of an open file. A file that has lost that name but still has another may be the keeper's only saved
// copy.
func (r *request) placeOf(fd int) (*place, error) {
	nameless := &place{dir: fd}
	if err := nameless.look(); err != nil {
		return nil, err
	}
	full, err := readLink(r.descriptors, strconv.Itoa(fd))
	if err != nil || nameless.stat.Nlink == 0 || !strings.HasPrefix(full, "/") {
		return nameless, err
	}
	names := []string{full}
	if w := r.writers.byInode[nameless.inode()]; w != nil {
		names = append(names, w.paths...)
	}
	for _, name := range names {
		if p, err := r.at(name); err == nil && p.name != "" && p.inode() == nameless.inode() {
			return p, nil
		}
	}
	return nil, errElsewhere
}
