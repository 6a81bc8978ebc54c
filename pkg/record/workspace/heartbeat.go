package workspace

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// HeartbeatInterval is the time between two heartbeats.
const HeartbeatInterval = 100 * time.Millisecond

// Heartbeat shows, until ctx ends, that the lock's holder is doing something that a stop should wait for. It only updates the
// lock file's time, so it needs neither the record nor free disk space.
func (w Workspace) Heartbeat(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(HeartbeatInterval):
			_ = unix.Lutimes(w.Path(LockFile), nil)
		}
	}
}

// LastHeartbeat changes with each heartbeat, and with each new holder of the lock.
func (w Workspace) LastHeartbeat() time.Time {
	info, err := os.Lstat(w.Path(LockFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
