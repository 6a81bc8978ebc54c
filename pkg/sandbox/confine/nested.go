package confine

import (
	"errors"
	"math"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// nested is the first process of the PID namespace that commands share. From in there,
// neither this process nor the agent can be seen or signalled.
type nested struct{ pid, pidfd int }

// nestedArgs is all that the child needs, made before the fork.
type nestedArgs struct {
	procType, procDir *byte
	report            uintptr
	errno             syscall.Errno
	pidfd             int32
	blocked, previous uint64
	ignore            [4]uint64 // a struct sigaction
}

// startNested forks without executing anything: a second Go runtime would cost a millisecond
// and several megabytes, only to sleep.
func startNested() (*nested, error) {
	var report [2]int
	if err := unix.Pipe2(report[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	outcome := os.NewFile(uintptr(report[0]), "report")
	defer func() { _ = outcome.Close() }()
	const sigIgnore = 1
	args := &nestedArgs{
		procType: unsafe.StringData("proc\x00"), procDir: unsafe.StringData("/proc\x00"),
		report: uintptr(report[1]), blocked: math.MaxUint64, ignore: [4]uint64{sigIgnore},
	}
	runtime.LockOSThread()
	pid, errno := forkNested(args)
	runtime.UnlockOSThread()
	_ = unix.Close(report[1])
	if errno != 0 {
		return nil, errno
	}
	var answer [1]byte
	if _, err := outcome.Read(answer[:]); err != nil {
		return nil, errors.New("its first process died")
	}
	if answer[0] != 0 {
		return nil, doing("mount /proc", syscall.Errno(answer[0]))
	}
	return &nested{pid: int(pid), pidfd: int(args.pidfd)}, nil
}

// forkNested returns only in the parent. The child has no runtime: it must not grow its stack, allocate or take a signal. Ignoring
// SIGCHLD makes the kernel reap the orphans for it.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkNested(args *nestedArgs) (uintptr, syscall.Errno) {
	const flags, maskSize = unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_PIDFD | uintptr(unix.SIGCHLD), 8
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&args.blocked)), uintptr(unsafe.Pointer(&args.previous)), maskSize, 0, 0)
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, flags, 0, uintptr(unsafe.Pointer(&args.pidfd)), 0, 0, 0)
	if pid != 0 || errno != 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&args.previous)), 0, maskSize, 0, 0)
		return pid, errno
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&args.ignore)), 0, maskSize, 0, 0)
	_, _, args.errno = syscall.RawSyscall6(unix.SYS_MOUNT, uintptr(unsafe.Pointer(args.procType)), uintptr(unsafe.Pointer(args.procDir)), uintptr(unsafe.Pointer(args.procType)), procFlags, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, args.report, uintptr(unsafe.Pointer(&args.errno)), 1, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE_RANGE, 0, math.MaxUint32, 0, 0, 0, 0)
	// The child needs only this stack frame, so it frees its copy of all other memory.
	const margin, top = 64 << 10, 1 << 47
	var here byte
	frame := uintptr(unsafe.Pointer(&here)) &^ (margin - 1)
	_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, 0, frame-margin, unix.MADV_DONTNEED, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, frame+2*margin, top-frame-3*margin, unix.MADV_DONTNEED, 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, 0, 0, 0, 0, 0, 0)
	}
}
