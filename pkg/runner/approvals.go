package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	// longestWait is how long a request for approval waits. It ends before the paused time limit would start again by itself.
	longestWait  = longestQueue - time.Minute
	maxToldTitle = 1500
)

// freezeGrants makes the grants read-only, so that the kernel refuses every write.
func (r *run) freezeGrants() {
	for i, grant := range r.policy.Grants {
		// A third-party agent cannot run without its own files.
		if grant.Access == sandbox.Writable && (r.guest == nil || grant.Path != r.policy.Home) {
			r.policy.Grants[i].Access = sandbox.Frozen
		}
	}
}

// applyMode checks a call against the turn's mode. In a read-only turn the kernel would refuse a write anyway, but without saying
// why.
func (r *run) applyMode(c *call) error {
	switch {
	case r.plan.ReadOnly && c.writes():
		return fault.New(fault.Denied, "the user has made this turn read-only, so only read and exec work").Hint("describe the change that you would make")
	case r.turn.terms.Mode == record.AskFirst && r.guest == nil:
		err := r.askBeforeWriting(c)
		c.unapproved.Store(err != nil)
		return err
	}
	return nil
}

func (r *run) askBeforeWriting(c *call) error {
	args, err := toolspec.Parse(c.Call)
	switch {
	case err != nil && toolspec.Writes(c.Name):
		return err
	case err != nil || !args.Writes():
		return nil
	case r.calls.redirectedIn.Load() == int64(r.budget.round()):
		return fault.New(fault.Denied, "this was not run, since the user has sent a message").Hint("follow that message")
	case args.Path != "":
		return r.approve(c.No, event.Leave{Kind: event.ToEdit}, args.Tool+" "+args.Path)
	}
	line := args.Tool + " " + args.Command
	for _, redirect := range [][2]string{{"<", args.In}, {">", args.Out}, {"2>", args.Err}} {
		if redirect[1] != "" {
			line += " " + redirect[0] + redirect[1]
		}
	}
	leave := event.Leave{Kind: event.ToRun, Subject: line}
	if args.In+args.Out+args.Err == "" {
		if leave, err = r.permissionToRun(args.Command, leave); err != nil {
			return err
		}
	}
	return r.approve(c.No, leave, line)
}

// permissionToRun returns the permission that a shell line needs. If stored permissions cover each of the line's commands, it returns
// one of those. Otherwise it returns the permission to ask for. That is the missing rules, or the exact line if it cannot be split
// into commands.
func (r *run) permissionToRun(line string, exact event.Leave) (event.Leave, error) {
	standing, err := r.turn.ws.Permissions()
	if err != nil || slices.Contains(standing, exact) {
		return exact, err
	}
	commands, err := inspection.Commands(r.ctx, line)
	leave := exact
	var missing []string
	for _, command := range commands {
		if at := slices.IndexFunc(standing, func(l event.Leave) bool { return l.Covers(command.Text) }); at >= 0 {
			leave = standing[at]
		} else if !slices.Contains(missing, command.Rule) {
			missing = append(missing, command.Rule)
		}
	}
	if len(missing) > 0 {
		leave = event.LeaveToRunLike(missing)
	}
	return leave, err
}

// denial returns the error that tells the model of a refusal. If the user has also sent a message, the round's other writing calls
// are dropped, so that the model reads the message at once.
func (r *run) denial() error {
	var next record.Message
	var waits bool
	r.fail(r.turn.rec.Read(func(tx record.Tx) {
		taken, _ := tx.Inbox()
		next, waits = tx.EnvelopeAfter(taken)
	}), fault.Internal)
	denied := fault.New(fault.Denied, "the user did not allow this")
	if t := r.turn; !waits || r.parent != nil || !next.Steers(record.Message{Origin: t.origin, Terms: t.sent, ReplyTo: t.replyTo}) {
		return denied.Hint("do not try another way to the same end")
	}
	r.calls.redirectedIn.Store(int64(r.budget.round()))
	return denied.Hint("their next message says what to do instead")
}

// askBeforeGuest asks once for a third-party agent's whole turn, since its calls cannot be held back one by one.
func (r *run) askBeforeGuest() error {
	if r.turn.terms.Mode != record.AskFirst {
		return nil
	}
	err := r.approve(0, event.Leave{Kind: event.ToRun, Subject: "agent " + r.def.Agent}, "change files for this whole turn")
	if fault.Is(err, fault.Denied) { // this error is for a person, so it needs other words than the one for a model
		return fault.New(fault.Denied, "the agent was not allowed to change files, so it did not start").
			Hint("to have it answer without changing any, use the mode read-only")
	}
	return err
}

// askToConnect asks the user about a public host that no rule allows. It asks once a turn for each host and port.
func (r *run) askToConnect(_ context.Context, refused protocol.Connection) (bool, error) {
	if !r.plan.Network.Spec.Ask {
		return false, nil
	}
	host, root := refused.String(), r.turn.root
	leave := event.Leave{Kind: event.ToConnect, Subject: host}
	if rules := root.def.Network; rules != nil && r.turn.ws.IsOneOff() {
		leave.Subject += " besides " + rules.String() // otherwise an "always" given to one one-off would apply to all one-offs, whatever their rules
	}
	answer, _ := root.network.answers.LoadOrStore(host, sync.OnceValue(func() bool { return r.approve(refused.Call, leave, "connect to "+host) == nil }))
	ask, ok := answer.(func() bool)
	return ok && ask(), nil
}

// askToChange asks the user about a request that may change something, or a connection that the proxy cannot read. It is for a
// turn in the mode ask.
func (r *run) askToChange(_ context.Context, c protocol.Connection) (bool, error) {
	r.scrubConnection(&c)
	to := c.String()
	if c.Via == protocol.ViaSource {
		to = "the source " + c.Rule
	}
	subject, title := c.Method+" "+to, "send "+c.Method+" "+c.Path+" to "+to
	if c.Method == "" {
		subject, title = "anything "+to, "send anything to "+to
	}
	return r.approve(c.Call, event.Leave{Kind: event.ToChange, Subject: subject}, title) == nil, nil
}

// asksUntil returns the context within which a question may wait for its answer, or nil if nobody would answer. A person who names
// a mode is expected to answer, and so is an owner who writes mode: ask. Otherwise a person must have started the turn, and must
// still be at a terminal.
func (r *run) asksUntil() context.Context {
	switch t := r.turn; {
	case r.command != nil:
	case t.modeChosen() || t.terms.Mode == record.AskFirst:
		return r.ctx
	case t.origin == record.Person && t.ws.Attended():
		return t.ws.WhileAttended(r.ctx)
	}
	return nil
}

func (t *turn) modeChosen() bool {
	return record.Message{Origin: t.origin, Terms: t.sent}.ChoosesMode()
}

// askOwner tells the owner of a request that nobody is there to see, and reports whether it did.
func (r *run) askOwner(tx record.Tx, approvalNo int64, title string) bool {
	t := r.turn
	if t.modeChosen() || t.ws.Attended() {
		return false
	}
	if shown := plain.Head(title, maxToldTitle); shown != title {
		title = shown + "\n[The rest is left out. spore approvals shows it all.]"
	}
	notice.Ask(t.config, tx, t.ws, r.TurnNo, fmt.Sprint("approval:", r.TurnID, ":", approvalNo),
		fault.New(fault.AwaitsApproval, "the agent asks permission to do this:\n\n%s\n\nIts turn waits", codeBlock(title)).
			Hint("answer with `spore allow %s %d` or `deny`, or in Telegram with `/approvals`", t.ws.Name, approvalNo))
	return true
}

// holdsUp reports whether the run has to wait for the answer to a call's request. It need not if the call has ended and the
// request comes from a background process.
func (r *run) holdsUp(no protocol.CallNo) bool {
	return no == 0 || r.calls.find(func(c *call) bool { return c.No == no && c.inFlight() }) != nil
}

// approve asks the user for a permission. It returns nil only once the record says that a person has given it. The wait ends with
// the run or after longestWait, and does not count against the time limit.
func (r *run) approve(call protocol.CallNo, leave event.Leave, title string) error {
	unanswered := fault.New(fault.Denied, "the user gave no answer")
	if r.ended() || !r.asking.TryRLock() {
		return unanswered
	}
	defer r.asking.RUnlock()
	standing, err := r.turn.ws.Permissions()
	if err != nil {
		return err
	}
	remembered, waiting := slices.Contains(standing, leave), r.ctx
	if remembered && r.command != nil { // a lone command has no turn in which to record the approval
		return nil
	}
	if !remembered {
		waiting = r.asksUntil()
	}
	if waiting == nil {
		return fault.New(fault.Denied, "the agent needs the user's approval to %s", title).Hint("a turn sent at a terminal, or with --mode, can ask for it")
	}
	if plain.Text(title) != title {
		title = strconv.Quote(title) // otherwise the user would approve characters that a display strips
	}
	var no int64
	var told bool
	if !r.commit(func(tx record.Tx) {
		no = tx.AskApproval(r.Run, event.ApprovalAsked{CallNo: int(call), Leave: leave, Title: title}, remembered)
		told = !remembered && r.askOwner(tx, no, title)
	}) {
		return unanswered
	}
	if told {
		background.StartCourier(r.turn.rec)
	}
	waiting, cancel := context.WithTimeout(waiting, longestWait)
	defer cancel()
	resume := func() {}
	if !remembered {
		resume = r.pauseForPerson()
	}
	defer resume()
	giveUp := func(tx record.Tx) {
		tx.AnswerApproval(event.ApprovalAnswered{ApprovalNo: no, Verdict: event.Unanswered})
	}
	for rec := r.turn.rec; !r.ended(); {
		stamp := rec.Bell.Stamp()
		var verdict event.Verdict
		r.fail(rec.Read(func(tx record.Tx) { verdict = tx.Verdict(no) }), fault.Internal)
		switch verdict {
		case "":
			if !r.holdsUp(call) || r.turn.root.budget.wrapping() {
				resume()
			}
			if err := rec.Bell.Wait(waiting, stamp); waiting.Err() == nil {
				r.fail(err, fault.Internal)
			} else {
				r.commit(giveUp) // an answer that came first still counts
			}
		case event.Unanswered:
			return unanswered
		case event.Allowed:
			return nil
		default:
			return r.denial()
		}
	}
	r.commit(giveUp)
	return unanswered
}
