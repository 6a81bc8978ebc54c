package watch

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// changeInPlace carries out the calls that change a file's mode, length, times or extended attributes.
func (r *request) changeInPlace(number int32, a [6]uint64) error {
	var p *place
	var err error
	switch number {
	case unix.SYS_FCHMOD, unix.SYS_FSETXATTR:
		p, err = r.resolveDescriptor(a[0])
	case unix.SYS_FCHMODAT:
		p, err = r.subject(pathArg{a[0], a[1]}, true, 0)
		a[1] = a[2]
	case unix.SYS_UTIMENSAT:
		p, err = r.subject(pathArg{a[0], a[1]}, a[3]&unix.AT_SYMLINK_NOFOLLOW == 0, int(int32(a[3])))
	default:
		p, err = r.subject(pathArg{workingDir, a[0]}, number != unix.SYS_LSETXATTR, 0)
	}
	if err == nil && (number == unix.SYS_TRUNCATE || number == unix.SYS_FCHMODAT) {
		err = r.unshare(p)
	}
	if err != nil {
		return err
	}
	// Few of these calls take a descriptor that was not opened for writing, so each gets the file through /proc.
	held := place{dir: p.dir}
	if p.name != "" {
		if held.dir, err = r.hold(p.open(unix.O_PATH|unix.O_CLOEXEC, 0)); err != nil {
			return err
		}
	}
	if held.look() != nil || held.inode() != p.inode() {
		return unix.ESTALE
	}
	switch file := byNumber(held.dir); number {
	case unix.SYS_FCHMOD, unix.SYS_FCHMODAT:
		return r.chmod(p, file, uint32(a[1])&0o7777)
	case unix.SYS_TRUNCATE:
		if r.kindAt(p, 0) != runlater.Inert {
			return r.refuse(p, runsAutomatically)
		}
		return r.changeAll(r.namesOf(p), journal.KeepOverwritten, true, func() error { return unix.Truncate(file, int64(a[1])) })
	case unix.SYS_UTIMENSAT:
		return r.setTimes(p, file, a[2])
	default:
		return r.setAttribute(p, file, a)
	}
}

// subject resolves a path to a file that must exist.
func (r *request) subject(arg pathArg, follow bool, flags int) (*place, error) {
	if flags&unix.AT_EMPTY_PATH != 0 {
		if name, err := r.text(arg.address); err == nil && name == "" {
			return r.resolveDescriptor(arg.at)
		}
	}
	p, err := r.resolve(arg, follow)
	switch {
	case err != nil:
		return nil, err
	case !p.exists():
		return nil, unix.ENOENT
	case p.slash != "" && !p.is(unix.S_IFDIR):
		return nil, unix.ENOTDIR
	}
	return p, nil
}

// chmod allows setgid on a directory, where it only chooses the group of new files. A team's directories have that
// bit, and git, cp and chmod all set it again.
func (r *request) chmod(p *place, file string, mode uint32) error {
	if mode&unix.S_ISGID != 0 && !p.is(unix.S_IFDIR) && r.mode != sandbox.Unsafe {
		return unix.EPERM
	}
	if kind := r.kindAt(p, typeOf(p.stat.Mode)); kind == runlater.Runs && p.is(unix.S_IFREG) && mode&^p.stat.Mode&0o111 != 0 {
		content, err := r.content(p)
		if err == nil {
			err = r.vet(p, journal.VetFile, unix.S_IFREG|mode, content)
		}
		if err != nil {
			return err
		}
	}
	return r.changeAll(r.namesOf(p), intact, r.isOwn(p), func() error { return unix.Chmod(file, mode) })
}

// setTimes changes a file's times. That counts as a write, since the modification time is how a file's content is recognised.
func (r *request) setTimes(p *place, file string, address uint64) error {
	var times []unix.Timespec
	if address != 0 {
		times = make([]unix.Timespec, 2)
		if err := r.readAll(address, unsafe.Slice((*byte)(unsafe.Pointer(&times[0])), 2*unsafe.Sizeof(times[0]))); err != nil {
			return err
		}
	}
	set := func() error { return unix.UtimesNanoAt(unix.AT_FDCWD, file, times, 0) }
	if !p.is(unix.S_IFREG) {
		return set()
	}
	return r.changeAll(r.namesOf(p), journal.KeepOverwritten, true, set)
}

// setAttribute is watched because an ACL sets a file's mode too.
func (r *request) setAttribute(p *place, file string, a [6]uint64) error {
	const maxValue = 64 << 10
	name, err := r.text(a[1])
	if err != nil {
		return err
	}
	if a[3] > maxValue {
		return unix.E2BIG
	}
	value := make([]byte, a[3])
	if err := r.readAll(a[2], value); err != nil {
		return err
	}
	if p.is(unix.S_IFREG) && r.kindAt(p, 0) == runlater.Runs {
		return unix.EOPNOTSUPP // programs then use chmod
	}
	return r.changeAll(r.namesOf(p), intact, r.isOwn(p), func() error { return unix.Setxattr(file, name, value, int(int32(a[4]))) })
}
