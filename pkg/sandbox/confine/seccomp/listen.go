package seccomp

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Call is a system call that waits for a listener. It is the kernel's struct seccomp_notif.
type Call struct {
	id     uint64
	Thread uint32
	_      uint32
	Number int32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// Handler carries out a call in its thread's stead. What it has opened by the thread's number
// is that thread's only if waits is still true afterwards.
type Handler func(call Call, waits func() bool) error

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	_     uint32
}

// listen waits in Go's poller, so that it holds no thread.
func listen(listener int, handle Handler) {
	_ = unix.SetNonblock(listener, true)
	file := os.NewFile(uintptr(listener), "seccomp")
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
				answer(fd, handle)
			} else if err != unix.EINTR && state[0].Revents&unix.POLLERR == 0 {
				return false
			}
		}
	})
}

func answer(listener uintptr, handle Handler) {
	ask := func(request uintptr, argument unsafe.Pointer) bool {
		for {
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, request, uintptr(argument)); errno != unix.EINTR {
				return errno == 0
			}
		}
	}
	var call Call
	if !ask(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
		return
	}
	reply := response{id: call.id}
	if err := handle(call, func() bool { return ask(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&call.id)) }); err != nil {
		errno := unix.EPERM
		errors.As(err, &errno)
		reply.errno = -int32(errno)
	}
	ask(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
}
