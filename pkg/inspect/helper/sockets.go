package helper

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// denySockets closes every kind of network to all threads. On most kernels Landlock covers only TCP.
func denySockets() error {
	const (
		load, equal, atLeast, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE, unix.BPF_RET
		// These are offsets in struct seccomp_data.
		number, architecture = 0, 4
		x32                  = 0x40000000
	)
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if native == 0 {
		return os.NewSyscallError("seccomp", unix.ENOTSUP)
	}
	filter := []unix.SockFilter{
		{Code: load, K: architecture},
		{Code: equal, K: native, Jf: 6},
		{Code: load, K: number},
		{Code: atLeast, K: x32, Jt: 4},
		{Code: equal, K: unix.SYS_SOCKET, Jt: 3},
		{Code: equal, K: unix.SYS_SOCKETPAIR, Jt: 2},
		{Code: equal, K: unix.SYS_IO_URING_SETUP, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
