package spore

import (
	"context"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/sqlite"
	"github.com/spore/spore/pkg/record/workspace"
)

// runnerPatience bounds the wait for what a runner does in a moment, unless it has been suspended.
const runnerPatience = 10 * time.Second

// between reports whether a spore has no turn, open or due. None can run on a record that is unreadable.
func between(ws workspace.Workspace) bool {
	summary, err := record.Summarize(ws)
	if err != nil {
		return fault.Is(err, sqlite.Unreadable)
	}
	return !summary.Last.Open() && (summary.Waiting == 0 || summary.Last.TookNothing())
}

// awaitTidying waits out a runner that has given its last answer, but still holds the lock.
func awaitTidying(ws workspace.Workspace) {
	awaitRunner(ws, func() bool { return between(ws) })
}

// awaitRunner waits while the lock is held and its holder is behind.
func awaitRunner(ws workspace.Workspace, behind func() bool) {
	if _, held := ws.Holder(); !held {
		return
	}
	rung, err := bell.Open(ws.Path(workspace.BellFile))
	if err != nil {
		return
	}
	defer rung.Close()
	ctx, cancel := context.WithTimeout(context.Background(), runnerPatience)
	defer cancel()
	for ctx.Err() == nil {
		stamp := rung.Stamp()
		if _, held := ws.Holder(); !held || !behind() {
			return
		}
		holding := ws.WhileHeld(ctx)
		if rung.Wait(holding, stamp) != nil && holding.Err() == nil {
			return
		}
	}
}
