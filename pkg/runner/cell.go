package runner

import (
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// runWithoutSandbox runs a sub-agent that has no tools. The runner asks for the rounds itself, and refuses any call that the model
// makes up.
func (r *run) runWithoutSandbox() error {
	if err := r.connect(); err != nil {
		return err
	}
	for !r.ended() {
		round, _ := r.round(r.ctx, rpc.None{})
		for _, call := range round.Calls {
			_, _ = r.beginCall(r.ctx, call.No)
		}
	}
	return nil
}

// sharedSoft returns the soft limit that a run has crossed, among those that apply to its sub-agents too.
func (b *budget) sharedSoft() event.Dimension {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.elapsed() >= b.limits.Wall.Soft:
		return event.Wall
	case b.spent >= b.limits.Cost.Soft:
		return event.Cost
	}
	return ""
}

// closeCells ends the sub-agents that a dead runner left open.
func closeCells(tx record.Tx, ending record.Ending) {
	for _, run := range tx.OpenCells() {
		closeCalls(tx, run)
		tx.EndCell(run, ending)
	}
}
