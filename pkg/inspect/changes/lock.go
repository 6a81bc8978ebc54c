// Package changes records what a spore's calls do to the directories that it may write, and takes that back.
//
// A writing call holds each directory's lock, between two snapshots. The snapshots share a cache under the state
// directory, with every spore that works there. What a spore changed goes to its own record and its own store.
package changes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/record/workspace"
)

// pulse is how often a holder shows that it lives, and so how closely the time of its death is known.
const pulse = 100 * time.Millisecond

// Key is a short name for a real path.
func Key(root string) string {
	digest := sha256.Sum256([]byte(root))
	return hex.EncodeToString(digest[:12])
}

func cacheDir(stateDir, root string) string { return filepath.Join(stateDir, "projects", Key(root)) }

// StoreOf is where a spore keeps the content of what it changed.
func StoreOf(ws workspace.Workspace) snapshot.Store {
	return snapshot.Store(ws.Path(workspace.Changes))
}

// lock is the sole right to write a directory. Its file is empty, unless a call is between its snapshots.
type lock struct {
	file     *os.File
	stopBeat func()
}

// acquire waits for a directory's lock, unless ctx is done, and then settles the call of a holder that died.
func acquire(ctx context.Context, stateDir, root string) (*lock, error) {
	cache := cacheDir(stateDir, root)
	l, err := take(ctx, cache)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(l.salvage(cache), salvageVigils(cache)); err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

const lockFile = "lock"

// take only waits for the lock.
func take(ctx context.Context, cache string) (*lock, error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(cache, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := wait(ctx, file); err != nil {
		return nil, err
	}
	return &lock{file: file}, nil
}

// wait closes the file if it fails.
func wait(ctx context.Context, file *os.File) error {
	fd := int(file.Fd())
	if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil {
		return nil
	}
	if ctx.Err() != nil {
		_ = file.Close()
		return ctx.Err()
	}
	taken := make(chan error)
	go func() {
		err := unix.Flock(fd, unix.LOCK_EX)
		for err == unix.EINTR {
			err = unix.Flock(fd, unix.LOCK_EX)
		}
		select {
		case taken <- err:
			if err == nil {
				return
			}
		case <-ctx.Done():
		}
		_ = file.Close()
	}()
	select {
	case err := <-taken:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lock) open(call opened) error {
	text, _ := json.Marshal(call)
	if _, err := l.file.WriteAt(text, 0); err != nil {
		return err
	}
	done := make(chan struct{})
	l.stopBeat = func() { close(done) }
	go func() {
		ticker := time.NewTicker(pulse)
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				_ = os.Chtimes(l.file.Name(), now, now)
			case <-done:
				return
			}
		}
	}()
	return nil
}

func (l *lock) close() error { return l.file.Truncate(0) }

func (l *lock) release() {
	if l.stopBeat != nil {
		l.stopBeat()
	}
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN) // a child that is being forked may have a copy
	_ = l.file.Close()
}

// whenFree runs job under a directory's lock, if it has ever had one and nobody holds it.
func whenFree(stateDir, root string, job func(cache string)) error {
	if _, err := os.Lstat(cacheDir(stateDir, root)); err != nil {
		return nil //nolint:nilerr // it has never had one
	}
	now, cancel := context.WithCancel(context.Background())
	cancel()
	l, err := acquire(now, stateDir, root)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer l.release()
	job(cacheDir(stateDir, root))
	return nil
}

// Salvage records the changes of a call whose runner died in one of these directories.
// If a lock is held, its holder has done so.
func Salvage(stateDir string, roots []string) {
	for _, root := range roots {
		_ = whenFree(stateDir, root, func(string) {})
	}
}

// Forget deletes the cached copies of directories that no call is writing. Another spore's next call makes them again.
func Forget(stateDir string, roots []string) {
	for _, root := range roots {
		_ = whenFree(stateDir, root, snapshot.Forget)
	}
}
