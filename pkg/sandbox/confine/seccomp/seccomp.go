// Package seccomp loads the system call filters that pkg/sandbox/seccompgen compiles.
package seccomp

import (
	"embed"
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

//go:generate env CGO_ENABLED=1 go run ../../seccompgen .

//go:embed *.bpf
var programs embed.FS

// Filter names a compiled filter.
type Filter string

// The filters. Each of the first three refuses all that the one before does.
const (
	// Contained holds back each change of mode that would set the setgid bit.
	Contained     Filter = "contained"
	Uncontained   Filter = "uncontained"
	NoUnixSockets Filter = "no-unix-sockets"
	// Watched holds back every call that changes a file by its path. It is loaded ahead of one of the others.
	Watched Filter = "watched"
	// ContainedWatched is Contained without what Watched already holds back.
	ContainedWatched Filter = "contained-watched"
	// ContainedSockets and WatchedSockets also hold back the calls that could reach a Unix socket.
	ContainedSockets Filter = "contained-sockets"
	WatchedSockets   Filter = "watched-sockets"
)

// WatchedDescriptor is the descriptor number whose close the Watched filter holds back.
const WatchedDescriptor = 999

// Load applies the filter to the calling thread and all that it starts. The thread must be locked and have no_new_privs set. Calls
// that the filter holds back fail with ENOSYS.
func (f Filter) Load() error {
	_, err := f.load(0)
	return err
}

// Listen is Load with a listener. A process can have only one: the error is EBUSY if a container's manager holds it.
func (f Filter) Listen() (*Listener, error) {
	fd, err := f.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	waitKillable := !errors.Is(err, unix.EINVAL)
	if !waitKillable {
		fd, err = f.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return nil, err
	}
	return &Listener{fd: fd, waitKillable: waitKillable}, nil
}

func (f Filter) load(flags uintptr) (listener uintptr, err error) {
	code, err := programs.ReadFile(string(f) + "." + runtime.GOARCH + ".bpf")
	if err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(code) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	// Before Linux 5.16 a filter also turns on slow mitigations that guard a process against itself.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return fd, nil
}
