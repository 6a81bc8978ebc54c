package watch

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
)

// errElsewhere means that a call is about a place that the supervisor does not write.
var errElsewhere = errors.New("not the supervisor's to write")

// pathArg is a path as a call names it: a directory's descriptor, and an address in the caller's memory.
type pathArg struct{ at, address uint64 }

// carryOut makes the call on behalf of its thread.
func (r *request) carryOut() seccomp.Answer {
	number, a := modern(r.Number, r.Args)
	first := pathArg{a[0], a[1]}
	switch number {
	case unix.SYS_OPENAT:
		return r.open(first, int(int32(a[2])), uint32(a[3]))
	case unix.SYS_UNLINKAT:
		return denied(r.remove(first, int(int32(a[2]))))
	case unix.SYS_MKDIRAT:
		return denied(r.mkdir(first, uint32(a[2])))
	case unix.SYS_MKNODAT:
		return denied(r.mknod(first, uint32(a[2])))
	case unix.SYS_SYMLINKAT:
		return denied(r.symlink(a[0], pathArg{a[1], a[2]}))
	case unix.SYS_LINKAT:
		return denied(r.link(first, pathArg{a[2], a[3]}, int(int32(a[4]))))
	case unix.SYS_RENAMEAT:
		return denied(r.rename(first, pathArg{a[2], a[3]}, 0))
	case unix.SYS_RENAMEAT2:
		return denied(r.rename(first, pathArg{a[2], a[3]}, uint(uint32(a[4]))))
	case unix.SYS_CONNECT:
		return seccomp.Answer{Err: r.connect(int32(a[0]), a[1], uint32(a[2]))}
	case unix.SYS_LISTEN:
		r.noteListener(int32(a[0]))
		return seccomp.Answer{Pass: true}
	case unix.SYS_SOCKETPAIR:
		return seccomp.Answer{Err: r.socketPair(int(int32(a[1])), a[3])}
	case unix.SYS_CLOSE:
		r.publishEarly()
		return seccomp.Answer{Pass: true}
	case unix.SYS_UMASK:
		r.latest.umask = -1
		return seccomp.Answer{Pass: true}
	}
	return r.unguarded(r.changeInPlace(number, a))
}

// denied turns an error into an answer. A call that is not the supervisor's goes to the kernel, which is safe since Landlock lets
// it change nothing.
func denied(err error) seccomp.Answer {
	if errors.Is(err, errElsewhere) {
		return seccomp.Answer{Pass: true}
	}
	return seccomp.Answer{Err: err}
}

// unguarded is like denied, for a call that Landlock would not stop. Such a call must never be passed to the kernel.
func (r *request) unguarded(err error) seccomp.Answer {
	switch {
	case !errors.Is(err, errElsewhere) || r.mode == sandbox.Unsafe:
		return denied(err)
	case r.mode == sandbox.Contained:
		return seccomp.Answer{Err: unix.EROFS}
	}
	return seccomp.Answer{Err: unix.EACCES}
}

// workingDir is AT_FDCWD, as an argument holds it.
const workingDir = 1<<64 + unix.AT_FDCWD
