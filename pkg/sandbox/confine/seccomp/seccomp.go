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

// The filters. Each refuses all that the one before does.
const (
	Contained     Filter = "contained"
	Uncontained   Filter = "uncontained"
	NoUnixSockets Filter = "no-unix-sockets"
)

// Load binds the calling thread, which must be locked and have no new privileges, and all that it starts.
// Under Contained, setgid gets each change of mode that would set that bit.
func (f Filter) Load(setgid Handler) error {
	code, err := programs.ReadFile(string(f) + "." + runtime.GOARCH + ".bpf")
	if err != nil {
		return err
	}
	if f == Contained {
		listener, err := load(code, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		if err == nil {
			go listen(listener, setgid)
		}
		// A process has one listener, and a container's manager may hold it. Those calls then fail with ENOSYS.
		if !errors.Is(err, unix.EBUSY) {
			return err
		}
	}
	_, err = load(code, 0)
	return err
}

func load(code []byte, flags uintptr) (listener int, err error) {
	program := unix.SockFprog{Len: uint16(len(code) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	// Before Linux 5.16 a filter also turns on slow mitigations that guard a process against itself.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
