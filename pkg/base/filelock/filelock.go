// Package filelock takes locks that the kernel releases when their holder dies.
//
//	file, err := filelock.Byte(7).Open(path, false) // nil if another has it
//	defer file.Close()
//
// A lock belongs to the open file, so two goroutines that each open it exclude one another, and a child can inherit it.
package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Lock says what to lock in a file. It is exclusive unless Shared says otherwise.
type Lock struct {
	kind         kind
	start, count int64
	shared       bool
}

type kind int

const (
	bytes kind = iota
	whole
	process
)

// Whole locks a directory or a file, however it was opened. It does not conflict with the locks on bytes.
func Whole() Lock { return Lock{kind: whole} }

// Byte locks one byte, which may be past the end of the file. An exclusive lock needs the file open for writing.
func Byte(offset int64) Lock { return Lock{start: offset, count: 1} }

// From is Byte for every byte from an offset on.
func From(offset int64) Lock { return Lock{start: offset} }

// PerProcess is for an open file that several processes have inherited, such as stdout.
func PerProcess() Lock { return Lock{kind: process} }

// Shared returns the lock in a form that many can hold at once.
func (l Lock) Shared() Lock {
	l.shared = true
	return l
}

// Try takes the lock if it is free.
func (l Lock) Try(file *os.File) (taken bool, err error) {
	err = l.set(file, l.mode(), false)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return false, nil
	}
	return err == nil, err
}

// Wait takes the lock once it is free. It cannot be cancelled.
func (l Lock) Wait(file *os.File) error { return l.set(file, l.mode(), true) }

// Release frees the lock, even if another process has a copy of the open file.
func (l Lock) Release(file *os.File) { _ = l.set(file, unix.F_UNLCK, false) }

// Open opens a file and takes the lock in it. It creates the file if needed, and refuses a link. Closing the file frees the
// lock. If wait is false and the lock is held, it returns no file and no error.
func (l Lock) Open(path string, wait bool) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	taken := true
	if wait {
		err = l.Wait(file)
	} else {
		taken, err = l.Try(file)
	}
	if err != nil || !taken {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Blocked reports whether Try would fail, without taking the lock. It does not work for Whole, which the kernel cannot test.
func (l Lock) Blocked(file *os.File) (bool, error) {
	if l.kind != bytes {
		return false, errors.ErrUnsupported
	}
	probe := unix.Flock_t{Type: l.mode(), Start: l.start, Len: l.count}
	err := control(file, func(fd uintptr) error { return unix.FcntlFlock(fd, unix.F_OFD_GETLK, &probe) })
	return err == nil && probe.Type != unix.F_UNLCK, err
}

// BlockedAt is Blocked for a path. A file that cannot be opened counts as not locked.
func (l Lock) BlockedAt(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	blocked, _ := l.Blocked(file)
	return blocked
}

func (l Lock) mode() int16 {
	if l.shared {
		return unix.F_RDLCK
	}
	return unix.F_WRLCK
}

func (l Lock) set(file *os.File, mode int16, wait bool) error {
	if l.kind == whole {
		how := map[int16]int{unix.F_RDLCK: unix.LOCK_SH, unix.F_WRLCK: unix.LOCK_EX, unix.F_UNLCK: unix.LOCK_UN}[mode]
		if !wait {
			how |= unix.LOCK_NB
		}
		return control(file, func(fd uintptr) error { return unix.Flock(int(fd), how) })
	}
	command, waiting := unix.F_OFD_SETLK, unix.F_OFD_SETLKW
	if l.kind == process {
		command, waiting = unix.F_SETLK, unix.F_SETLKW
	}
	if wait {
		command = waiting
	}
	return control(file, func(fd uintptr) error {
		return unix.FcntlFlock(fd, command, &unix.Flock_t{Type: mode, Start: l.start, Len: l.count})
	})
}

// control keeps the descriptor from being reused while call waits, should the file be closed meanwhile.
func control(file *os.File, call func(fd uintptr) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = call(fd)
		}
	}); closed != nil {
		err = closed
	}
	if err != nil {
		return &os.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return nil
}
