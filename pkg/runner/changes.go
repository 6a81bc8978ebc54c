package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/lentdirs"
)

// recordingGrace is how long a run that was stopped, or hit a hard limit, waits for its changes to be found. Past that they are
// left in the journal, for the next process to record.
const recordingGrace = time.Minute

// sweepEvery is how many turns pass between two searches for saved copies that no change refers to, such as a file's versions in
// the middle of a call. Each search reads all changes on record.
const sweepEvery = 16

// changeLog records what a run's sandbox does to the directories that it may write.
type changeLog struct {
	run *run
	// lasting is the context of the helper's work. It outlives the run, since the run's last changes must still be found.
	lasting context.Context
	// mu is held during fold.
	mu     sync.Mutex
	failed bool
}

// startChangeLog sets up the recording of changes, if the sandbox may write any lent directory.
func (r *run) startChangeLog() (err error) {
	owner := journal.Owner{RunID: r.ID, TurnID: r.TurnID, TurnNo: r.TurnNo, State: string(record.Accepted)}
	for _, dir := range r.plan.Lent {
		if dir.JobWrites || dir.Writable && r.command == nil && !r.plan.ReadOnly {
			owner.Roots = append(owner.Roots, dir.Root)
		}
	}
	switch {
	case owner.Roots == nil:
		return nil
	case r.command != nil: // a job's changes are those of the turn that started it
		owner.TurnNo = r.command.job.TurnNo
	case r.def.Changes == definition.Ask || r.def.Changes == definition.Reject:
		owner.State = string(record.Pending)
	}
	// The changes of a job that died must be recorded before those of this run.
	if err := lentdirs.Salvage(r.ctx, r.turn.rec, r.turn.config.StateDir, r.unsafe()); err != nil {
		return unrecorded(err)
	}
	limits := inspection.Limits{Budget: r.def.Keep.Bytes, AllowUnkept: r.def.Keep.AllowUnkept}
	if r.policy.Watch, err = r.lent.Watch(r.ctx, owner, limits); err != nil {
		return unrecorded(err)
	}
	lasting, giveUp := context.WithCancel(context.Background())
	context.AfterFunc(r.ctx, func() {
		if reason := r.ending.StopReason; reason == event.Cancelled || reason.IsHard() || r.ending.Error == fault.Terminated {
			time.AfterFunc(recordingGrace, giveUp)
		}
	})
	r.changes = &changeLog{run: r, lasting: lasting}
	if !r.isTurn() {
		return nil
	}
	return r.noteUndoneChanges()
}

func unrecorded(err error) error {
	if err == nil {
		return nil
	}
	return fault.From(fmt.Errorf("cannot record changes: %w", err), fault.ChangesUnrecorded)
}

// fold records the changes so far as a call's, and returns a note for the model about those that were refused.
func (l *changeLog) fold(c *call) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.run
	length, err := r.box.Flush(r.ctx)
	if err != nil && (r.ended() || fault.Is(err, fault.PeerGone)) || l.failed {
		return "" // the sandbox has ended, and finish records the rest
	}
	var found change.Found
	if err == nil {
		found, err = r.lent.Fold(l.lasting, length, int(c.No), c.ID)
	}
	l.failed = err != nil
	r.fail(unrecorded(err), fault.ChangesUnrecorded)
	return describeRefusals(found)
}

func describeRefusals(found change.Found) string {
	var reasons, parts []string
	paths := map[string][]string{}
	for _, refused := range found.Refused {
		if paths[refused.Why] == nil {
			reasons = append(reasons, refused.Why)
		}
		paths[refused.Why] = append(paths[refused.Why], refused.Path)
	}
	for _, why := range reasons {
		parts = append(parts, plain.Line(strings.Join(paths[why], ", "), 600)+" ("+why+")")
	}
	if parts == nil {
		return ""
	}
	text := "Not changed, whatever the output says: " + plain.Line(strings.Join(parts, "; "), 2000) + "."
	if found.TakenBack {
		text += " Git would have been left half done, so all changes of this call were undone."
	} else if found.HalfDone {
		text += " Git may be left half done, since not all changes of this call could be undone."
	}
	return text + " Tell the user, and do not try another way."
}

func (l *changeLog) afterCall(c *call, result *protocol.ToolResult) {
	if !c.writes() {
		return
	}
	if refusals := l.fold(c); refusals != "" {
		result.Text += "\n" + notePrefix + refusals
	}
}

// finish records the remaining changes. It runs once nothing in the sandbox is left.
func (l *changeLog) finish(ending *record.Ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := unrecorded(l.run.lent.Finish(l.lasting, l.failed))
	if l.failed = true; l.run.command == nil {
		err = cmp.Or(err, l.conclude())
	}
	if err != nil && ending.StopReason != event.Failed {
		failure := fault.From(err, fault.ChangesUnrecorded)
		ending.StopReason, ending.Error, ending.Detail = event.Failed, failure.Type, failure.Error()
	}
}

// conclude summarises the turn's changes, and keeps the saved copies within their disk limit. It undoes the changes if the
// definition says to reject them.
func (l *changeLog) conclude() error {
	r, t := l.run, l.run.turn
	sum, unsummed := r.lent.Sum(l.lasting)
	var needed map[string]bool
	var expired []string
	err := t.rec.Write(func(tx record.Tx) {
		if r.def.Retain > 0 {
			needed = tx.PruneChanges(r.TurnNo - int64(r.def.Retain))
		}
		if sum.Pending = r.def.Changes == definition.Ask; sum.Any() {
			tx.Emit(r.Run, sum)
			expired = tx.ExpireContent(r.def.Keep.Bytes)
		}
		if r.TurnNo%sweepEvery == 0 && needed == nil {
			needed = tx.NeededContent()
		}
	})
	if err == nil {
		err = r.lent.Sweep(l.lasting, needed, expired)
	}
	if err == nil && r.def.Changes == definition.Reject {
		err = r.lent.Reject(context.Background()) // not the run's context, since an undo must not stop halfway
	}
	return cmp.Or(err, unsummed)
}

// noteUndoneChanges starts the turn with a note on what became of earlier turns' changes. The conversation does not show that.
func (r *run) noteUndoneChanges() error {
	var text []string
	err := r.turn.rec.Read(func(tx record.Tx) {
		for _, turn := range tx.Untold() {
			var paths []string
			for _, c := range change.Net(tx.Changes([]int64{turn.TurnNo}, 0)) {
				path := cmp.Or(change.BuildFolder(c.Path), c.Path)
				if tree, _, inGit := strings.Cut(path, ".git/"); inGit {
					path = tree + ".git"
				}
				if len(paths) == 0 || paths[len(paths)-1] != path {
					paths = append(paths, path)
				}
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
