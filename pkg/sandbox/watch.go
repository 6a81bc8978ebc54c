package sandbox

import (
	"context"
	"os"

	"github.com/spore/spore/pkg/sandbox/runlater"
)

// Watch makes a sandbox's supervisor record each change to some writable grants. See pkg/sandbox/confine/watch.
type Watch struct {
	Trees []runlater.Rules
	// Journal is open for appending, and Keeper is a socket. Both carry the entries of pkg/protocol/journal.
	Journal, Keeper *os.File
	// Locks are files that every sandbox on the same trees locks, in the same order, for the length of each change.
	Locks []*os.File
}

// WatchedTree is runlater.Rules as a plan carries them, since JSON would spoil a name that is not UTF-8.
type WatchedTree struct {
	Root        []byte
	Named, Ways [][]byte
}

// Rules returns the rules that were packed.
func (t WatchedTree) Rules() runlater.Rules {
	return runlater.Rules{Root: string(t.Root), Named: convert[string](t.Named), Ways: convert[string](t.Ways)}
}

func (s *Sandbox) sendWatch(watch *Watch) error {
	if watch == nil {
		return nil
	}
	for _, tree := range watch.Trees {
		s.plan.Watched = append(s.plan.Watched, WatchedTree{[]byte(tree.Root), convert[[]byte](tree.Named), convert[[]byte](tree.Ways)})
	}
	return s.conn.Notify(MethodWatch, nil, append([]*os.File{watch.Journal, watch.Keeper}, watch.Locks...)...)
}

// Flush makes the supervisor write down all that has happened so far, and returns the length of its journal.
func (s *Sandbox) Flush(ctx context.Context) (length int64, err error) {
	err = s.conn.Call(ctx, MethodFlush, nil, &length)
	return length, err
}
