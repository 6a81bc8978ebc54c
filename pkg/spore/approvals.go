package spore

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
)

// Mode says what a turn may do without a person's approval.
type Mode = record.Mode

// The modes.
const (
	ReadOnly  = record.ReadOnly
	AskFirst  = record.AskFirst
	WriteMode = record.WriteMode
)

// CheckMode returns an error unless mode is one of the three modes.
func CheckMode(mode Mode) error {
	if mode != ReadOnly && mode != AskFirst && mode != WriteMode {
		return fault.New(fault.Usage, "%.40q is not a mode", mode).Hint("use read-only, ask or write")
	}
	return nil
}

// Approval is a request for approval that a turn is waiting on.
type Approval = event.ApprovalAsked

// Pending returns the requests that a spore's turn waits on, oldest first.
func (h *Host) Pending(name string) ([]Approval, error) {
	pending := []Approval{}
	err := h.read(name, func(tx record.Tx) { pending = append(pending, tx.PendingApprovals()...) })
	return pending, err
}

// Answer is a person's decision on an Approval.
type Answer struct {
	// ApprovalNo may be zero if just one request waits.
	ApprovalNo int64
	Allow      bool
	// Always also allows requests of the same kind from now on, in every conversation of the spore.
	Always bool
	Origin record.Origin
	// Who identifies the person, where several people share one origin.
	Who string
}

// Answer allows or denies a waiting request, and returns that request. Only the first answer counts. A later one is refused.
func (h *Host) Answer(name string, answer Answer) (asked Approval, err error) {
	if h.Starter.Launcher != nil {
		return launch.Relay[Approval](context.Background(), h.Starter.Launcher, launch.MethodAnswer, name, answer)
	}
	rec, err := h.record(name)
	if err != nil {
		return asked, err
	}
	defer rec.Close()
	verdict := event.Denied
	if answer.Allow {
		verdict = event.Allowed
	}
	// Synced to disk, because a call whose approval is not on record is assumed never to have run.
	err = rec.WriteSynced(func(tx record.Tx) {
		pending := slices.DeleteFunc(tx.PendingApprovals(), func(a Approval) bool { return answer.ApprovalNo != 0 && a.ApprovalNo != answer.ApprovalNo })
		switch {
		case len(pending) == 0:
			tx.Fail(fault.New(fault.NotPending, "%s waits for no such approval", rec.Workspace.Name).Hint("spore approvals %s lists those that wait", name))
			return
		case len(pending) > 1:
			tx.Fail(fault.New(fault.Usage, "%s waits for %d approvals", rec.Workspace.Name, len(pending)).Hint("give a number from spore approvals %s", name))
			return
		}
		asked = pending[0]
		if answer.Allow && answer.Always {
			tx.Fail(rec.Workspace.Permit(asked.Leave)) // before the commit, so that the turn's next call finds it
		}
		tx.AnswerApproval(event.ApprovalAnswered{ApprovalNo: asked.ApprovalNo, Verdict: verdict, By: strings.TrimSpace(string(answer.Origin) + " " + answer.Who)})
	})
	return asked, err
}

// Redirect denies every request that the turn is waiting on, and sends a message. The agent reads the message before it changes
// anything else. The message is given the turn's mode, because a running turn reads only messages of its own mode.
func (h *Host) Redirect(name string, message Message) (Sent, error) {
	var pending []Approval
	err := h.read(name, func(tx record.Tx) {
		if pending = tx.PendingApprovals(); len(pending) > 0 {
			first, _ := tx.EnvelopeAfter(tx.LastTurn().InboxFrom)
			message.Mode = first.Mode
		}
	})
	if err != nil {
		return Sent{}, err
	}
	sent, err := h.Send(name, message) // first, so that the runner finds it with the denial
	for _, asked := range pending {
		if err == nil {
			_, err = h.Answer(name, Answer{ApprovalNo: asked.ApprovalNo, Origin: cmp.Or(message.Origin, record.Person)})
		}
		if fault.Is(err, fault.NotPending) {
			err = nil
		}
	}
	return sent, err
}

// relay asks the observer's person to answer a request, and reports whether that person is still there.
func (h *Host) relay(ctx context.Context, rec *record.Record, asked Approval, observer Observer) (present bool, err error) {
	open, settle := context.WithCancel(rec.Workspace.WhileHeld(ctx))
	var watching sync.WaitGroup
	defer watching.Wait()
	defer settle()
	watching.Go(func() {
		defer settle()
		for waits := true; waits; {
			stamp := rec.Bell.Stamp()
			err := rec.Read(func(tx record.Tx) { waits = slices.Contains(tx.PendingApprovals(), asked) })
			waits = waits && err == nil && rec.Bell.Wait(open, stamp) == nil
		}
	})
	answer, answered := observer.Approve(open, asked)
	if !answered {
		return open.Err() != nil, nil
	}
	answer.ApprovalNo = asked.ApprovalNo
	if _, err = h.Answer(rec.Workspace.Name, answer); fault.Is(err, fault.NotPending) {
		err = nil
	}
	return true, err
}
