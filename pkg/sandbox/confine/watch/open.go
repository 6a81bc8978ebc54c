package watch

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const exclusive = unix.O_CREAT | unix.O_EXCL

func writes(flags int) bool {
	return flags&unix.O_ACCMODE == unix.O_WRONLY || flags&unix.O_ACCMODE == unix.O_RDWR
}

func (r *request) open(arg pathArg, flags int, mode uint32) seccomp.Answer {
	if flags&unix.O_PATH != 0 {
		return seccomp.Answer{Pass: true} // the kernel ignores the other flags
	}
	var fd int
	var p *place
	err := error(unix.EEXIST)
	// The user may create the file between the check and the change.
	for tries := 0; err == unix.EEXIST && tries < 3 && (tries == 0 || flags&exclusive != exclusive); tries++ { //nolint:errorlint // it is an Errno
		if p, err = r.resolve(arg, flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive); err == nil {
			fd, err = r.openPlace(p, flags|unix.O_CLOEXEC, mode)
		} else if r.covered != nil && r.rewriting[r.covered.path] != nil {
			p, r.covered = r.covered, nil
			fd, err = r.openRewrite(p, mode)
		}
	}
	switch {
	case err == nil:
		return seccomp.Answer{File: fd, Number: r.number, CloseOnExec: r.closesOnExec(), Program: (mode|p.stat.Mode)&0o111 != 0}
	case flags&unix.O_TRUNC != 0 && !writes(flags): // before Linux 6.2, Landlock lets this truncate
		return r.unguarded(err)
	}
	return denied(err)
}

func (p *place) open(flags int, mode uint32) (int, error) {
	if p.name == "" {
		return unix.Open(byNumber(p.dir), flags&^unix.O_NOFOLLOW, 0)
	}
	return unix.Openat(p.dir, p.name, flags|unix.O_NOFOLLOW, mode)
}

func (r *request) openPlace(p *place, flags int, mode uint32) (int, error) {
	temporary := flags&unix.O_TMPFILE == unix.O_TMPFILE
	if temporary || !p.exists() {
		if err := r.takeUmask(); err != nil {
			return 0, err
		}
	}
	switch {
	case temporary:
		return r.openNameless(p, flags, mode)
	case p.exists() && flags&exclusive == exclusive:
		return 0, unix.EEXIST
	case p.is(unix.S_IFIFO) && p.name != "":
		return 0, r.openPipe(p, flags)
	case p.exists() && !p.is(unix.S_IFREG), p.slash != "":
		return 0, errElsewhere // for example, which terminal /dev/tty is depends on who opens it
	case !p.exists() && flags&unix.O_CREAT == 0:
		return 0, unix.ENOENT
	case p.name == "":
		return r.openNameless(p, flags, mode)
	case !p.watched(), p.exists() && !writes(flags) && flags&unix.O_TRUNC == 0:
		return p.open(flags, mode)
	case r.kindAt(p, 0) != runlater.Inert:
		return r.openDraft(p, flags, mode)
	case p.exists():
		if err := r.unshare(p); err != nil {
			return 0, err
		}
		return r.openExisting(p, flags)
	}
	return r.create(p, flags, mode)
}

// openNameless opens a file that has no name. It tracks the file from the start, since the file can be given a name while it is
// open.
func (r *request) openNameless(p *place, flags int, mode uint32) (int, error) {
	followed := r.writers.byInode[p.inode()]
	if followed != nil && followed.draft != nil {
		return 0, unix.EPERM
	}
	fd, err := p.open(flags, mode)
	if err != nil || followed == nil && !r.inTree(p.path) || !writes(flags) {
		return fd, err
	}
	made := place{dir: fd}
	if err = made.look(); err == nil {
		_, err = r.follow(fd, made.inode())
	}
	return orClose(fd, err)
}

func orClose(fd int, err error) (int, error) {
	if err != nil {
		_ = unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

func (r *request) create(p *place, flags int, mode uint32) (int, error) {
	if err := r.admitHead(p); err != nil {
		return 0, err
	}
	fd := -1
	err := r.change(p, intact, true, func() (err error) {
		if fd, err = p.open(flags|unix.O_EXCL, mode); err == nil && writes(flags) {
			if err = unix.Fstat(fd, &p.stat); err == nil {
				err = r.followAt(fd, p)
			}
		}
		return err
	})
	return orClose(fd, err)
}

func (r *request) followAt(fd int, names ...*place) error {
	w, err := r.follow(fd, names[0].inode())
	for _, p := range names {
		r.attach(p.path, w)
	}
	return err
}

// openExisting opens the file before it saves a copy, so that nothing is saved for a caller who may not write the file.
func (r *request) openExisting(p *place, flags int) (int, error) {
	fd, err := p.open(flags&^(unix.O_TRUNC|unix.O_CREAT), 0)
	if err != nil {
		return 0, err
	}
	names := r.namesOf(p)
	return orClose(fd, r.changeAll(names, journal.KeepOverwritten, true, func() error {
		if opened := (place{dir: fd}); opened.look() != nil || opened.inode() != p.inode() {
			return unix.EEXIST // the user has just replaced it
		}
		if flags&unix.O_TRUNC != 0 {
			if err := unix.Ftruncate(fd, 0); err != nil {
				return err
			}
		}
		return r.followAt(fd, names...)
	}))
}

// namesOf returns a file's place, and those of the hard links to it that the sandbox has made.
func (r *request) namesOf(p *place) []*place {
	names := []*place{p}
	if p.stat.Nlink == 1 {
		return names
	}
	for _, path := range r.hardLinks[p.inode()] {
		if twin, err := r.at(path); err == nil && path != p.path && twin.inode() == p.inode() {
			names = append(names, twin)
		}
	}
	return names
}

// changeAll calls change for all the names of one file.
func (r *request) changeAll(names []*place, fate journal.Kind, own bool, act func() error) error {
	if len(names) == 0 {
		return act()
	}
	return r.change(names[0], fate, own, func() error { return r.changeAll(names[1:], fate, own, act) })
}

// openPipe waits for a named pipe's other end in a goroutine. Other calls must go on, since one of them may be about to open that
// end.
func (r *request) openPipe(p *place, flags int) error {
	pipe, err := p.open(unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if held := (place{dir: pipe}); held.look() != nil || held.inode() != p.inode() {
		_, err = orClose(pipe, unix.EEXIST)
		return err
	}
	r.postponed = true
	call := r.Call
	go func() {
		defer unix.Close(pipe)
		for pause := 100 * time.Microsecond; call.Waits(); pause = min(2*pause, 20*time.Millisecond) {
			fd, err := unix.Open(byNumber(pipe), flags&^(unix.O_NOFOLLOW|unix.O_CREAT|unix.O_TRUNC)|unix.O_NONBLOCK, 0)
			if err == unix.ENXIO && flags&unix.O_NONBLOCK == 0 {
				time.Sleep(pause)
				continue
			}
			if err == nil {
				_ = unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0)
			}
			call.Answer(seccomp.Answer{File: max(fd, 0), Err: err, CloseOnExec: r.closesOnExec()})
			return
		}
	}()
	return nil
}

func (r *request) closesOnExec() bool {
	_, args := modern(r.Number, r.Args)
	return args[2]&unix.O_CLOEXEC != 0
}
