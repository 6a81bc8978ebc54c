// Package bell wakes the processes that wait on a file.
//
//	for {
//		stamp := b.Stamp() // before the read, so that no change is missed
//		read()
//		b.Wait(ctx, stamp)
//	}
//
// A bell is a futex on the file's first four bytes. Unlike inotify it has no limit for each
// user, and costs a process nothing at exit. The mapping is only ever handed to the kernel, so
// a full disk or a truncated file is an error and not a SIGBUS.
package bell

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Stamp is a value that changes with every ring.
type Stamp uint32

// size is that of a futex.
const size = 4

const futexWait, futexWake = 0, 1

// Bell is an open bell file. It is safe for concurrent use.
type Bell struct {
	fd   int
	word []byte
}

// Open creates the file if need be. A process that may not write it can still wait.
func Open(path string) (*Bell, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
	if errors.Is(err, unix.EACCES) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	word, err := unix.Mmap(fd, 0, size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		_ = unix.Close(fd)
		return nil, &os.PathError{Op: "mmap", Path: path, Err: err}
	}
	bell := &Bell{fd: fd, word: word}
	if bell.Stamp() == 0 {
		bell.Ring() // an empty file has no page to wait on
	}
	return bell, nil
}

// Stamp is the bell's present value.
func (b *Bell) Stamp() Stamp { return readStamp(b.fd) }

// StampAt is the Stamp of a bell that is not open, or zero if there is none.
func StampAt(path string) Stamp {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	return readStamp(fd)
}

func readStamp(fd int) Stamp {
	var word [size]byte
	_, _ = unix.Pread(fd, word[:], 0)
	return Stamp(binary.NativeEndian.Uint32(word[:]))
}

// Ring wakes every waiter. The new stamp is random, so that processes can ring at once without a lock.
func (b *Bell) Ring() {
	_, _ = unix.Pwrite(b.fd, binary.NativeEndian.AppendUint32(nil, rand.Uint32()|1), 0)
	_ = b.futex(futexWake, math.MaxInt32)
}

// Wait returns once the stamp differs from seen, or with the context's error.
func (b *Bell) Wait(ctx context.Context, seen Stamp) error {
	left, woken := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(woken)
		// Wake repeatedly, because a single wake could come just before the waiter sleeps.
		for {
			_ = b.futex(futexWake, math.MaxInt32)
			select {
			case <-left:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	defer func() {
		close(left)
		if !stop() {
			<-woken
		}
	}()
	for ctx.Err() == nil {
		switch err := b.futex(futexWait, uint32(seen)); {
		case err == unix.EFAULT:
			return os.NewSyscallError("wait on an empty bell file", err)
		case b.Stamp() != seen:
			return nil
		}
	}
	return ctx.Err()
}

func (b *Bell) futex(operation uintptr, value uint32) unix.Errno {
	_, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.word[0])), operation, uintptr(value), 0, 0, 0)
	return errno
}

// Close must not be called during a Wait.
func (b *Bell) Close() {
	_ = unix.Munmap(b.word)
	_ = unix.Close(b.fd)
}
