package launch

import (
	"context"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/workspace"
)

// runnerTimeout limits the wait for something that a runner does at once, unless it has been suspended.
const runnerTimeout = 10 * time.Second

// BetweenTurns reports whether a spore has no turn that is open or about to start. It is true for an unreadable record, on
// which no turn can run.
func BetweenTurns(ws workspace.Workspace) bool {
	summary, err := record.Summarize(ws)
	if err != nil {
		return fault.Is(err, fault.DatabaseUnreadable)
	}
	return !summary.Last.Open() && (summary.Waiting == 0 || summary.Last.TookNothing())
}

// AwaitRunnerExit waits for a runner that has given its last answer, but still holds the lock.
func AwaitRunnerExit(ws workspace.Workspace) {
	AwaitRunner(ws, func() bool { return BetweenTurns(ws) })
}

// AwaitRunner waits as long as a runner holds the lock and behind returns true, up to runnerTimeout.
func AwaitRunner(ws workspace.Workspace, behind func() bool) {
	if _, held := ws.Holder(); !held {
		return
	}
	rung, err := bell.Open(ws.Path(workspace.BellFile))
	if err != nil {
		return
	}
	defer rung.Close()
	ctx, cancel := context.WithTimeout(context.Background(), runnerTimeout)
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

// LockIdle takes a spore's lock, so that no turn starts until the lock is released. It refuses a spore that a newer release
// has written.
func LockIdle(cfg *config.Config, name string) (workspace.Workspace, *workspace.Lock, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return ws, nil, err
	}
	// A record that is too new is not damaged, and this release cannot tell which other files belong to it.
	if rec, err := record.Open(ws); err == nil {
		rec.Close()
	} else if fault.Is(err, fault.DatabaseTooNew) {
		return ws, nil, err
	}
	AwaitRunnerExit(ws)
	lock, err := ws.TryLock()
	if err == nil && lock == nil {
		err = fault.New(fault.StillRunning, "%s is running", ws.Name).Hint("wait for it, or run spore stop %s", ws.Name)
	}
	if err == nil && ws.RunsJobs() {
		lock.Release()
		return ws, nil, fault.New(fault.StillRunning, "%s runs a job", ws.Name).Hint("wait for it, or run spore job stop %s", ws.Name)
	}
	return ws, lock, err
}
