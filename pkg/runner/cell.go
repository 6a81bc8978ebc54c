package runner

import (
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// bare reports whether the run is a cell with no tools. It can only talk, so there is nothing to confine.
func (r *run) bare() bool { return r.site != nil && len(r.def.Tools) == 0 }

// bareFeatures stand in for features. The network is planned only to refuse a precursor that asks for too much.
func bareFeatures() []func(*run) error {
	return []func(*run) error{withModels, withPrompt, withSchema, (*run).planNetwork, withoutAgent}
}

// withoutAgent has the runner ask for the rounds itself. Each call that the model makes up is refused.
func withoutAgent(r *run) error {
	r.program = func() error {
		for !r.ended() {
			round, _ := r.round(r.ctx, rpc.None{})
			for _, call := range round.Calls {
				_, _ = r.beginCall(r.ctx, call.No)
			}
		}
		return nil
	}
	return nil
}

// once is the listen of a run that gets one message.
func once(prompt string) func() (heard, error) {
	said := []speech{{record.MessageEntry, message.Message{Role: message.User, Text: prompt}}}
	return func() (news heard, _ error) {
		news.said, said = said, nil
		return news, nil
	}
}

// sharedSoft is the soft limit that a run has crossed, among those that hold for its cells too.
func (b *budget) sharedSoft() event.Dimension {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case time.Since(b.started) >= b.limits.Wall.Soft:
		return event.Wall
	case b.spent >= b.limits.Cost.Soft:
		return event.Cost
	}
	return ""
}

// closeCells ends the cells that a dead runner left open.
func closeCells(tx record.Tx, ending record.Ending) {
	for _, run := range tx.OpenCells() {
		closeCalls(tx, run)
		tx.EndCell(run, ending)
	}
}
