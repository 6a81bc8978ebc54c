package ledger

import (
	"errors"
	"math/rand/v2"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// owners tells which openers of the ledger still live. Each locks one random byte of a shared,
// empty file. The kernel frees it at death and, unlike a process id, it is never reused.
type owners struct {
	file *os.File
	self int64
	died func()

	mu      sync.Mutex
	watched map[int64]bool // nil after leave
}

func joinOwners(path string, died func()) (*owners, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	o := &owners{file: file, self: 1 + rand.Int64N(1<<62), died: died, watched: map[int64]bool{}}
	if _, err := o.lock(unix.F_OFD_SETLK, unix.F_WRLCK, o.self); err != nil {
		_ = file.Close()
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return o, nil
}

func (o *owners) lock(command int, kind int16, owner int64) (found int16, err error) {
	raw, err := o.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	lock := unix.Flock_t{Type: kind, Start: owner, Len: 1}
	if closed := raw.Control(func(fd uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.FcntlFlock(fd, command, &lock)
		}
	}); closed != nil {
		return 0, closed
	}
	return lock.Type, err
}

func (o *owners) alive(owner int64) bool {
	if owner == o.self {
		return true
	}
	found, err := o.lock(unix.F_OFD_GETLK, unix.F_RDLCK, owner)
	return err != nil || found != unix.F_UNLCK
}

// watch calls died once the owner has gone. Waiting for a lock cannot be cancelled,
// so there is one waiter for each owner, however many calls are queued behind it.
func (o *owners) watch(owner int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if owner == o.self || o.watched == nil || o.watched[owner] {
		return
	}
	o.watched[owner] = true
	go func() {
		_, _ = o.lock(unix.F_OFD_SETLKW, unix.F_RDLCK, owner)
		_, _ = o.lock(unix.F_OFD_SETLK, unix.F_UNLCK, owner)
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.watched != nil {
			delete(o.watched, owner)
			o.died()
		}
	}()
}

func (o *owners) leave() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.watched = nil
	_, _ = o.lock(unix.F_OFD_SETLK, unix.F_UNLCK, o.self) // a watcher may keep the file open
	_ = o.file.Close()
}
