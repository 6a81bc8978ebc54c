package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// race writes to a path, and makes it executable, while a second thread flips it between two names.
func race(first, second string) error {
	path := make([]byte, max(len(first), len(second))+1)
	go func() {
		for {
			copy(path, first+"\x00")
			copy(path, second+"\x00")
		}
	}()
	here, opened := unix.AT_FDCWD, 0
	for range 2000 {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&path[0])), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, 0o755, 0, 0)
		if errno == 0 {
			opened++
			_, _ = unix.Write(int(fd), []byte("raced\n"))
			_ = unix.Close(int(fd))
		}
		_, _, _ = unix.Syscall(unix.SYS_FCHMODAT, uintptr(here), uintptr(unsafe.Pointer(&path[0])), 0o755)
	}
	if opened == 0 {
		return errors.New("no name could be opened")
	}
	return nil
}

// linkNameless makes a file with no name, gives it one, and only then writes to it.
func linkNameless(path string) error {
	fd, err := unix.Open(".", unix.O_WRONLY|unix.O_TMPFILE, 0o644)
	if err == nil {
		err = unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}
	if err == nil {
		_, err = unix.Write(fd, []byte("late\n"))
	}
	return err
}

// holdListener runs a program as a container's manager would that intercepts system calls.
func holdListener(argv []string) error {
	runtime.LockOSThread()
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&unix.SockFprog{Len: 1, Filter: &allow}))); errno != 0 {
		return errno
	}
	program := exec.Command(argv[0], argv[1:]...)
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	return program.Run()
}
