package watch

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
)

// request is one call, and the means to look into the thread that made it.
type request struct {
	*View
	*seccomp.Call
	// covered is what the call could not change, since a mount lies over it.
	covered *place
	// held are descriptors to close when the call is over.
	held []int
	// number is the descriptor number that the caller is to get, or zero for its lowest free one.
	number uint32
	// postponed says that another goroutine will answer.
	postponed bool
}

func (r *request) hold(fd int, err error) (int, error) {
	if err == nil {
		r.held = append(r.held, fd)
	}
	return fd, err
}

func (r *request) release() {
	for _, fd := range r.held {
		_ = unix.Close(fd)
	}
}

func (r *request) proc(name string) string {
	return "/proc/" + strconv.Itoa(int(r.Thread)) + "/" + name
}

func byNumber(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// read copies the caller's memory, as far as it is mapped.
func (r *request) read(address uint64, into []byte) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	size, err := unix.ProcessVMReadv(int(r.Thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err == unix.EPERM && r.mode != sandbox.Unsafe {
		return 0, errElsewhere // without namespaces, a process can make its memory unreadable
	}
	return size, err
}

func (r *request) readAll(address uint64, into []byte) error {
	size, err := r.read(address, into)
	if err == nil && size < len(into) {
		return unix.EFAULT
	}
	return err
}

// text copies a string from the caller's memory.
func (r *request) text(address uint64) (string, error) {
	const usual = 256
	for _, most := range [...]int{usual, unix.PathMax} {
		buffer := make([]byte, most)
		size, err := r.read(address, buffer)
		if err != nil {
			return "", err
		}
		if text, _, ends := bytes.Cut(buffer[:size], []byte{0}); ends {
			return string(text), nil
		} else if size < most {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// caller is the thread that made the latest call. It is cached, since a thread makes many calls in a row and /proc is slow to
// read.
type caller struct {
	thread           uint32
	dir, descriptors int
	// umask is negative until it has been read.
	umask int
}

func (r *request) caller() (*caller, error) {
	c := &r.latest
	if c.thread == r.Thread {
		return c, nil
	}
	c.forget()
	dir, err := unix.Open(r.proc(""), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	*c = caller{thread: r.Thread, dir: dir, umask: -1}
	c.descriptors, _ = unix.Openat(dir, "fd", unix.O_PATH|unix.O_CLOEXEC, 0)
	return c, nil
}

func (c *caller) forget() {
	if c.thread != 0 {
		_, _ = unix.Close(c.dir), unix.Close(c.descriptors)
	}
	c.thread = 0
}

// descriptor opens what one of the caller's descriptors, or AT_FDCWD, refers to.
func (r *request) descriptor(number int32) (int, error) { return r.openDescriptor(number, false) }

func (r *request) openDescriptor(number int32, retried bool) (int, error) {
	caller, err := r.caller()
	if err != nil {
		return 0, err
	}
	dir, name := caller.dir, "cwd"
	if number != unix.AT_FDCWD && caller.descriptors < 0 {
		return r.borrow(number)
	} else if number != unix.AT_FDCWD {
		dir, name = caller.descriptors, strconv.Itoa(int(number))
	}
	fd, err := r.hold(unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC, 0))
	if errors.Is(err, unix.EACCES) { // the directory of a process that cannot be dumped is root's
		fd, err = r.borrow(number)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		if !retried { // the thread id may now belong to another thread
			caller.forget()
			return r.openDescriptor(number, true)
		}
		return 0, unix.EBADF
	}
	return fd, err
}

func (r *request) borrow(number int32) (int, error) {
	file, err := r.copyDescriptor(number)
	if err != nil {
		return 0, err
	}
	defer unix.Close(file)
	return r.hold(unix.Open(byNumber(file), unix.O_PATH|unix.O_CLOEXEC, 0))
}

// copyDescriptor returns a copy of one of the caller's descriptors, for the very same open file. The copy must be closed.
func (r *request) copyDescriptor(number int32) (int, error) {
	process, err := r.status("Tgid", 10)
	if err != nil {
		return 0, err
	}
	handle, err := r.hold(unix.PidfdOpen(int(process), 0))
	if err != nil {
		return 0, err
	}
	return unix.PidfdGetfd(handle, int(number), 0)
}

func (r *request) status(field string, base int) (uint32, error) {
	status, err := os.ReadFile(r.proc("status"))
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("\n"+field+":\t"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	value, err := strconv.ParseUint(string(line), base, 32)
	return uint32(value), err
}

// takeUmask gives this thread the caller's umask. The kernel has to apply the umask itself, since a default ACL overrides it.
func (r *request) takeUmask() error {
	caller, err := r.caller()
	if err == nil && caller.umask < 0 {
		var mask uint32
		if mask, err = r.status("Umask", 8); err == nil {
			caller.umask = int(mask)
		}
	}
	if err == nil && r.umask != caller.umask {
		r.umask = caller.umask
		unix.Umask(r.umask)
	}
	return err
}

func (r *request) isGit() bool {
	name, _ := os.ReadFile(r.proc("comm"))
	return string(name) == "git\n"
}
