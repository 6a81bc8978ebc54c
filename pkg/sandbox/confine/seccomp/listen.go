package seccomp

import (
	"errors"
	"math"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listener receives the calls that a filter holds back.
type Listener struct {
	fd uintptr
	// waitKillable is true if only a fatal signal can interrupt a call that has been received, as from Linux 5.19.
	waitKillable bool
	// undelivered has, by thread, the answer to a call that was carried out and then interrupted.
	undelivered sync.Map
}

// Call is a system call that waits for its answer.
type Call struct {
	notification
	listener *Listener
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	Thread uint32
	_      uint32
	Number int32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// Answer is how a call ends. The zero Answer is success.
type Answer struct {
	Err error
	// Pass makes the kernel carry out the call after all. The call's arguments may have changed by then.
	Pass bool
	// File, unless zero, is a descriptor that becomes the call's result. Answering closes it.
	File        int
	CloseOnExec bool
	// Number, unless zero, is the descriptor number that the caller gets for File.
	Number uint32
	// Program is true if the file may be executed as soon as the caller closes it. Executing fails while anyone else has the file
	// open.
	Program bool
}

type lateAnswer struct {
	call   notification
	answer Answer
}

// Serve passes each call to a function that must answer it. It blocks its thread while it waits.
func (l *Listener) Serve(handle func(*Call)) {
	// From Linux 6.6 the caller and this thread can take turns on one core. On older kernels this fails, and calls are only
	// slower.
	_ = unix.IoctlSetInt(int(l.fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		l.receive(handle)
	}
}

// ServeRarely is Serve for calls that seldom come. It waits in Go's poller, and so blocks no thread.
func (l *Listener) ServeRarely(handle func(*Call)) {
	_ = unix.SetNonblock(int(l.fd), true)
	file := os.NewFile(l.fd, "seccomp")
	defer file.Close()
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) bool {
		for {
			// The ioctl would block, whatever the descriptor's mode.
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(state, 0); state[0].Revents&unix.POLLIN != 0 {
				l.receive(handle)
			} else if err != unix.EINTR && state[0].Revents&unix.POLLERR == 0 {
				return false
			}
		}
	})
}

func (l *Listener) receive(handle func(*Call)) {
	call := &Call{listener: l}
	if _, err := l.ask(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notification)); err != nil {
		return
	}
	if kept, found := l.undelivered.LoadAndDelete(call.Thread); found {
		late := kept.(lateAnswer)
		if late.call.Number == call.Number && late.call.Args == call.Args { // restarted, and not to be done twice
			call.Answer(late.answer)
			return
		}
		late.answer.close()
	}
	handle(call)
}

func (l *Listener) ask(request uintptr, argument unsafe.Pointer) (uintptr, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, l.fd, request, uintptr(argument))
		if errno == 0 {
			return result, nil
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// Waits reports whether the call still waits for its answer. If it does not, the thread id may have been reused, so files that
// were opened by that id cannot be trusted.
func (c *Call) Waits() bool {
	_, err := c.listener.ask(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

// Answer ends the call.
func (c *Call) Answer(answer Answer) {
	if err := c.deliver(&answer); err != nil && !c.listener.waitKillable && answer.Err == nil && !answer.Pass {
		c.listener.undelivered.Store(c.Thread, lateAnswer{c.notification, answer})
		return
	}
	answer.close()
}

func (a *Answer) close() {
	if a.File != 0 {
		_ = unix.Close(a.File)
		a.File = 0
	}
}

func (c *Call) deliver(answer *Answer) error {
	// This is the kernel's struct seccomp_notif_resp.
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	if answer.File != 0 {
		atOnce := c.listener.waitKillable && !answer.Program
		number, err := c.install(answer, atOnce)
		if err == nil && atOnce || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
			return err
		}
		if response.value, answer.Err = int64(number), err; c.listener.waitKillable {
			answer.close()
		}
	}
	if answer.Err != nil {
		errno := unix.EPERM
		errors.As(answer.Err, &errno)
		response.errno = -int32(errno)
	} else if answer.Pass {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_, err := c.listener.ask(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
	return err
}

// Give puts a copy of a descriptor in the caller's table, and returns its number there. The call still waits.
func (c *Call) Give(file int, closeOnExec bool) (int, error) {
	number, err := c.install(&Answer{File: file, CloseOnExec: closeOnExec}, false)
	return int(number), err
}

// install gives the caller a copy of a descriptor and, if atOnce, ends the call with it.
func (c *Call) install(answer *Answer, atOnce bool) (uintptr, error) {
	// This is the kernel's struct seccomp_notif_addfd.
	request := struct {
		id                              uint64
		flags, source, number, newFlags uint32
	}{id: c.id, source: uint32(answer.File), number: answer.Number}
	if answer.Number != 0 {
		request.flags = unix.SECCOMP_ADDFD_FLAG_SETFD
	}
	if answer.CloseOnExec {
		request.newFlags = unix.O_CLOEXEC
	}
	if atOnce {
		request.flags |= unix.SECCOMP_ADDFD_FLAG_SEND
		// If a signal, such as the runtime's own, cut this short, the call would count as answered, and return 0.
		defer blockSignals()()
	}
	return c.listener.ask(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

func blockSignals() (restore func()) {
	runtime.LockOSThread()
	var all, previous unix.Sigset_t
	all.Val[0] = math.MaxUint64
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &previous)
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &previous, nil)
		runtime.UnlockOSThread()
	}
}
