package spore

import (
	"context"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	followPage = 500
	// maxRunnerRestarts is how many times Follow starts a new runner to replace one that died.
	maxRunnerRestarts = 3
)

// Observer receives a turn's progress. Any of its functions may be nil.
type Observer struct {
	Sent  func(Sent)
	Event func(Event)
	// Approve asks a person to decide a request. If it is set, the turn also asks about network hosts that it would otherwise
	// refuse.
	//
	// Its context ends if someone else answers the request first. Returning false at any other time means that the person has
	// gone.
	Approve func(context.Context, Approval) (Answer, bool)

	leave func()
}

// attend tells the workspace's turns that a person is there to ask. A sender must call it before its turn can start.
func (o *Observer) attend(ws workspace.Workspace) (leave func()) {
	if o.leave = func() {}; o.Approve != nil {
		o.leave = ws.Attend()
	}
	return o.leave
}

func (o Observer) sent(sent Sent) {
	if o.Sent != nil {
		o.Sent(sent)
	}
}

// Result is how a message's turn ended.
type Result struct {
	// Read is false if the turn could not start. The message then stays in the inbox for the next turn.
	Read bool `json:"read"`
	Turn Turn `json:"turn"`
}

// Follow waits until the turn that reads a message has ended, and returns its result. If ctx ends first, the turn keeps
// running.
func (h *Host) Follow(ctx context.Context, sent Sent, observer Observer) (Result, error) {
	rec, err := h.record(sent.Spore)
	if err != nil {
		return Result{}, err
	}
	defer rec.Close()
	return h.follow(ctx, rec, sent, observer)
}

// AttachOptions say where in a turn's events to begin.
type AttachOptions struct {
	// After is the Seq of the last event that the caller has seen. If it is nil, Attach begins with the turn's last Backlog
	// events.
	After   *int64
	Backlog int64
}

// Attach follows the running turn, or gives the result of the last one.
func (h *Host) Attach(ctx context.Context, name string, options AttachOptions, observer Observer) (Result, error) {
	rec, err := h.record(name)
	if err != nil {
		return Result{}, err
	}
	defer rec.Close()
	var sent Sent
	_, running := rec.Workspace.Holder()
	err = rec.Read(func(tx record.Tx) {
		taken, latest := tx.Inbox()
		last := sent.stamp(tx, taken+1)
		switch {
		case latest == 0:
			tx.Fail(fault.New(fault.NotRunning, "%s has had no turn yet", rec.Workspace.Name).Hint("spore send %s MESSAGE starts one", rec.Workspace.Name))
		case last.Open() || taken == latest || !running && last.TookNothing():
			sent.InboxNo, sent.Turns = last.InboxFrom+1, last.TurnNo-1
			sent.After = max(last.FirstSeq-1, sent.After-options.Backlog)
		}
		if options.After != nil {
			sent.After = *options.After
			checkAfter(tx, rec.Workspace, sent.After)
		}
	})
	if err != nil {
		return Result{}, err
	}
	return h.follow(ctx, rec, sent, observer)
}

func (h *Host) follow(ctx context.Context, rec *record.Record, sent Sent, observer Observer) (Result, error) {
	ws := rec.Workspace
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	leave := observer.leave
	if leave == nil {
		leave = observer.attend(ws)
	}
	defer leave()
	var holding context.Context
	for revivals := 0; ctx.Err() == nil; {
		stamp := rec.Bell.Stamp()
		_, held := ws.Holder() // before the read: if no runner held the lock then, the read is complete
		var events []Event
		var result Result
		var pending []Approval
		err := rec.Read(func(tx record.Tx) {
			if observer.Event != nil {
				events = tx.Events(sent.After, followPage)
			}
			if observer.Approve != nil {
				pending = tx.PendingApprovals()
			}
			if owner := tx.OwnerOf(sent.InboxNo); owner != 0 {
				result = Result{Read: true, Turn: tx.Turn(owner)}
			} else if last := tx.LastTurn(); !held && last.TurnNo > sent.Turns && last.TookNothing() {
				result.Turn = last
			}
		})
		if err != nil {
			return Result{}, err
		}
		over := result.Turn.StopReason != ""
		for _, e := range events {
			if sent.After = e.Seq; !over || e.Seq <= result.Turn.LastSeq {
				observer.Event(e)
			}
		}
		switch {
		case len(events) == followPage && (!over || sent.After < result.Turn.LastSeq):
			continue
		case over:
			return result, nil
		case held && len(pending) > 0:
			present, err := h.relay(ctx, rec, pending[0], observer)
			if err != nil {
				return Result{}, err
			}
			if !present {
				observer.Approve = nil
				leave()
			}
			continue
		case !held && revivals == maxRunnerRestarts:
			return Result{}, fault.New(fault.Crashed, "the runner of %s keeps dying, and the message waits", ws.Name).Hint("see %s", ws.Path(workspace.Err))
		case !held:
			revivals++
			if _, err := h.Starter.Wake(ws, nil); err != nil {
				return Result{}, err
			}
			holding = nil
		}
		h.Starter.Resident.Rest(ctx)
		if holding == nil || holding.Err() != nil {
			holding = ws.WhileHeld(ctx)
		}
		if err := rec.Bell.Wait(holding, stamp); err != nil && holding.Err() == nil {
			return Result{}, err
		}
	}
	return Result{}, ctx.Err()
}
