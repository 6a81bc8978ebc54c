// Package seccomp loads the system call filters that pkg/seccompgen compiles.
package seccomp

import (
	"embed"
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
func (f Filter) Load() error {
	code, err := programs.ReadFile(string(f) + "." + runtime.GOARCH + ".bpf")
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(code) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	// Before Linux 5.16 a filter also turns on slow mitigations that guard a process against itself.
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
