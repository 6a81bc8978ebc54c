package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

// Unrecorded is the type of the error for changes that cannot be put on record.
const Unrecorded fault.Type = "CHANGES_UNRECORDED"

// lastLockWait is how long the end of a run waits for another spore's call, to look at what its background commands did.
const lastLockWait = 5 * time.Second

// changeLog brackets a run's writing calls with snapshots.
type changeLog struct {
	run      *run
	recorder *changes.Recorder
	// busy is held by the one call that is between its snapshots, and guards the rest.
	busy   chan struct{}
	writer atomic.Pointer[call]
	// commanded is set once a command that may write has run, and background while one may still be running.
	commanded, background bool
}

// startChangeLog prepares to record what the run does to its writes, if it has any.
func (r *run) startChangeLog() error {
	if len(r.lent.trees) == 0 || r.turn.terms.Mode == record.ReadOnly {
		return nil
	}
	recorder := changes.NewRecorder(r.turn.rec, r.turn.config.StateDir, r.lent.trees, r.lent.gitDirs)
	r.changes = &changeLog{run: r, recorder: recorder, busy: make(chan struct{}, 1)}
	if !r.isTurn() {
		return nil
	}
	return r.noteUndoneChanges()
}

func (l *changeLog) begin(ctx context.Context, c *call) error {
	r := l.run
	select {
	case l.busy <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	whose := changes.Call{Workspace: r.turn.ws, Run: r.Run, No: int(c.No), ID: c.ID, State: record.Accepted}
	if r.def.Changes == definition.Ask || r.def.Changes == definition.Reject {
		whose.State = record.Pending
	}
	if err := l.recorder.Begin(ctx, whose, l.background); err != nil {
		<-l.busy
		return unrecorded(err)
	}
	l.writer.Store(c)
	return nil
}

func unrecorded(err error) error {
	if err == nil {
		return nil
	}
	return fault.From(fmt.Errorf("cannot record changes: %w", err), Unrecorded)
}

func (l *changeLog) end(written *changes.Written) (changes.Found, error) {
	defer func() { <-l.busy }()
	l.writer.Store(nil)
	found, err := l.recorder.End(l.background, written)
	return found, unrecorded(err)
}

func (l *changeLog) beforeCall(c *call) error {
	if !c.writes() {
		return nil
	}
	err := l.begin(c.ctx, c)
	l.run.fail(err, Unrecorded)
	return err
}

func (l *changeLog) afterCall(c *call, result *protocol.ToolResult) {
	if l.writer.Load() != c {
		return
	}
	// Asked before the snapshot, so that a command which ends between the two is not missed.
	l.commanded = l.commanded || c.Name == toolspec.WsExec || c.Name == toolspec.Exec
	l.background = l.commanded && !l.run.ended() && l.run.box.HasBackground()
	var written *changes.Written
	if c.Name != toolspec.WsExec {
		written = changes.WrittenBy(result.Record)
	}
	found, err := l.end(written)
	l.run.fail(err, Unrecorded)
	if len(found.Quarantined) > 0 {
		var paths []string
		for _, caught := range found.Quarantined {
			paths = append(paths, caught.Path)
		}
		result.Text += "\n" + notePrefix + "Moved to quarantine, since the user's machine would run them unasked: " +
			plain.Line(strings.Join(paths, ", "), 1000) + ". Tell the user, and do not make them again."
	}
}

// finish runs once nothing in the sandbox is left.
func (l *changeLog) finish(ending *record.Ending) {
	ctx, cancel := context.WithTimeout(context.Background(), lastLockWait)
	defer cancel()
	var err error
	if l.background {
		err = l.begin(ctx, &call{})
	}
	l.background = false
	if l.writer.Load() != nil {
		_, err = l.end(nil)
	} else if err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			err = nil // that spore's snapshot has taken the changes in
		}
		err = cmp.Or(err, l.recorder.Abandon())
	}
	if err = cmp.Or(err, l.conclude()); err != nil && ending.StopReason != event.Failed {
		failure := fault.From(err, Unrecorded)
		ending.StopReason, ending.Error, ending.Detail = event.Failed, failure.Type, failure.Error()
	}
}

// conclude sums up the turn's changes, and rejects them if the definition says so.
func (l *changeLog) conclude() error {
	r, t := l.run, l.run.turn
	var needed map[string]bool
	err := t.rec.Write(func(tx record.Tx) {
		if count := changes.Count(change.Net(tx.Changes([]int64{r.TurnNo}, 0))); count.Any() {
			count.Pending = r.def.Changes == definition.Ask
			tx.Emit(r.Run, count)
		}
		if r.def.Retain > 0 {
			needed = tx.PruneChanges(r.TurnNo - int64(r.def.Retain))
		}
	})
	if err == nil && needed != nil {
		changes.StoreOf(t.ws).Sweep(needed)
	}
	if err == nil && r.def.Changes == definition.Reject {
		_, err = changes.Settle(t.rec, changes.Reject, changes.Options{})
	}
	if fault.Is(err, changes.NothingToDo) {
		return nil
	}
	return err
}

// noteUndoneChanges has the turn open with what became of earlier turns' changes, which the conversation does not show.
func (r *run) noteUndoneChanges() error {
	var text []string
	err := r.turn.rec.Read(func(tx record.Tx) {
		for _, turn := range tx.Untold() {
			var paths []string
			for _, c := range change.Net(tx.Changes([]int64{turn.TurnNo}, 0)) {
				paths = append(paths, c.Path)
			}
			fate := "restored"
			if turn.State == record.Undone {
				fate = "undone"
			}
			text = append(text, fmt.Sprintf("Your changes of turn %d have been %s: %s.", turn.TurnNo, fate, plain.Line(strings.Join(paths, ", "), 500)))
		}
	})
	r.pending.undone = strings.Join(text, " ")
	return err
}
