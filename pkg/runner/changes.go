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
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

// Unrecorded is the type of the error for changes that cannot be put on record.
const Unrecorded fault.Type = "CHANGES_UNRECORDED"

// lastLockWait is how long the end of a run waits for another spore's call, to look at what its background commands did.
const lastLockWait = 5 * time.Second

// recordingGrace is how long a run that was stopped, or hit a hard limit, waits for its changes to be found.
// Past that they are left for the next turn in the directory to salvage.
const recordingGrace = time.Minute

// changeLog brackets a run's writing calls with snapshots.
type changeLog struct {
	run *run
	// writing is what the calls have in common.
	writing inspection.Writing
	// lasting ends the helper's work. It outlives the run, whose last changes must still be found.
	lasting context.Context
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
	state := record.Accepted
	if r.def.Changes == definition.Ask || r.def.Changes == definition.Reject {
		state = record.Pending
	}
	r.changes = r.newChangeLog(inspection.Writing{Trees: r.lent.trees, GitDirs: r.lent.gitDirs, Run: inspection.Run(r.Run), State: string(state)})
	if !r.isTurn() {
		return nil
	}
	return r.noteUndoneChanges()
}

func (r *run) newChangeLog(writing inspection.Writing) *changeLog {
	lasting, giveUp := context.WithCancel(context.Background())
	context.AfterFunc(r.ctx, func() {
		if reason := r.ending.StopReason; reason == event.Cancelled || reason.IsHard() {
			time.AfterFunc(recordingGrace, giveUp)
		}
	})
	return &changeLog{run: r, writing: writing, lasting: lasting, busy: make(chan struct{}, 1)}
}

// begin waits for the locks until ctx ends.
func (l *changeLog) begin(ctx context.Context, c *call) error {
	select {
	case l.busy <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	writing, life := l.writing, l.lasting
	writing.CallNo, writing.CallID, writing.Background = int(c.No), c.ID, l.background
	if !l.background {
		life = l.run.ctx // nothing can have been written, so nothing is lost with the helper
	}
	if err := l.run.lent.session.Begin(life, ctx, writing); err != nil {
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

// end takes the record of a call that writes only the files that it names. It returns what went to quarantine.
func (l *changeLog) end(callRecord string) ([]string, error) {
	defer func() { <-l.busy }()
	l.writer.Store(nil)
	quarantined, err := l.run.lent.session.End(l.lasting, inspection.Wrote{Background: l.background, CallRecord: callRecord})
	return quarantined, unrecorded(err)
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
	var callRecord string
	if c.Name != toolspec.WsExec {
		callRecord = result.Record
	}
	quarantined, err := l.end(callRecord)
	l.run.fail(err, Unrecorded)
	if len(quarantined) > 0 {
		result.Text += "\n" + notePrefix + "Moved to quarantine, since the user's machine would run them unasked: " +
			plain.Line(strings.Join(quarantined, ", "), 1000) + ". Tell the user, and do not make them again."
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
		_, err = l.end("")
	} else if err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			err = nil // that spore's snapshot has taken the changes in
		}
		err = cmp.Or(err, l.run.lent.session.Abandon(l.lasting))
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
		if count := event.CountChanges(change.Net(tx.Changes([]int64{r.TurnNo}, 0))); count.Any() {
			count.Pending = r.def.Changes == definition.Ask
			tx.Emit(r.Run, count)
		}
		if r.def.Retain > 0 {
			needed = tx.PruneChanges(r.TurnNo - int64(r.def.Retain))
		}
	})
	if err == nil && needed != nil {
		err = r.lent.session.Sweep(l.lasting, needed)
	}
	if err == nil && r.def.Changes == definition.Reject {
		err = r.lent.session.Reject(context.Background()) // which must not stop half way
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
