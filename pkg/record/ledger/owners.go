package ledger

import (
	"math/rand/v2"
	"os"
	"sync"

	"github.com/spore/spore/pkg/base/filelock"
)

// owners tells which processes that opened the ledger are still alive. Each locks one random byte of a shared file. The kernel
// frees the lock when the process dies. Unlike a process id, the byte is never reused.
type owners struct {
	file *os.File
	self int64
	died func()

	mu      sync.Mutex
	watched map[int64]bool // nil after leave
}

func joinOwners(path string, died func()) (*owners, error) {
	self := 1 + rand.Int64N(1<<62)
	file, err := filelock.Byte(self).Open(path, true)
	if err != nil {
		return nil, err
	}
	return &owners{file: file, self: self, died: died, watched: map[int64]bool{}}, nil
}

func (o *owners) alive(owner int64) bool {
	if owner == o.self {
		return true
	}
	held, err := filelock.Byte(owner).Shared().Blocked(o.file)
	return held || err != nil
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
		_ = filelock.Byte(owner).Shared().Wait(o.file)
		filelock.Byte(owner).Release(o.file)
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
	filelock.Byte(o.self).Release(o.file) // a watcher may keep the file open
	_ = o.file.Close()
}
