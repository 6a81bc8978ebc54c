package workspace

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/filelock"
)

// Lock is the sole right to run a workspace's turns. It belongs to the open file, so a
// child can inherit it, and the kernel releases it when its last holder dies.
type Lock struct{ File *os.File }

// Holder is what the lock file says while a runner holds it.
type Holder struct {
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"startedAt"`
}

// TryLock returns nil if another process holds the lock.
func (w Workspace) TryLock() (*Lock, error) {
	file, err := filelock.From(0).Open(w.Path(LockFile), false)
	if file == nil {
		return nil, err
	}
	lock := &Lock{file}
	lock.Sign(os.Getpid())
	return lock, nil
}

// Sign writes into the lock file the pid of the process whose death would free the lock.
func (l *Lock) Sign(pid int) {
	// One write of a fixed size, so that a reader never sees half of two holders.
	line := []byte("                                                               \n")
	holder, _ := json.Marshal(Holder{pid, time.Now().UTC().Truncate(time.Millisecond)})
	copy(line, holder)
	_, _ = l.File.WriteAt(line, 0)
}

// Release frees the lock, even if another process has a copy of the file.
func (l *Lock) Release() {
	_ = l.File.Truncate(0)
	filelock.From(0).Release(l.File)
	_ = l.File.Close()
}

// Holder reports whether the lock is held, without taking it. The PID is zero if it is not known yet.
func (w Workspace) Holder() (holder Holder, held bool) {
	fd, err := unix.Open(w.Path(LockFile), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return holder, false
	}
	file := os.NewFile(uintptr(fd), LockFile)
	defer file.Close()
	if held, _ = filelock.From(0).Shared().Blocked(file); !held {
		return holder, false
	}
	_ = json.NewDecoder(io.LimitReader(file, 256)).Decode(&holder)
	return holder, true
}

// handOver is how long a lock may be held by a process that it does not name yet.
const handOver = 20 * time.Millisecond

// WhileHeld returns a context that ends with ctx, or when the lock's present holder may have died. A holder that releases the
// lock and keeps running does not end the context. It rings the bell instead.
func (w Workspace) WhileHeld(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	holder, _ := w.Holder()
	fd, err := unix.PidfdOpen(holder.PID, unix.PIDFD_NONBLOCK)
	if err != nil {
		time.AfterFunc(handOver, cancel)
		return ctx
	}
	process := os.NewFile(uintptr(fd), "pidfd")
	context.AfterFunc(ctx, func() { _ = process.Close() })
	go func() {
		defer cancel()
		if again, held := w.Holder(); !held || again != holder {
			return
		}
		if raw, err := process.SyscallConn(); err == nil {
			_ = raw.Read(func(fd uintptr) bool {
				ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
				return ready > 0
			})
		}
	}()
	return ctx
}
