package runner

import (
	"context"
	"slices"
	"strconv"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// withMode holds the run to its turn's mode. It comes after whatever sets a program or a grant.
func withMode(r *run) error {
	mode := r.turn.terms.Mode
	if mode == "" {
		return nil
	}
	if mode != record.WriteMode && r.policy.Mode == sandbox.Unsafe {
		return fault.New(fault.Usage, "the mode %s cannot be enforced in an unconfined turn", mode).Hint("leave out --unsafe")
	}
	r.onEnd = append(r.onEnd, func(*record.Ending) { r.asking.Lock() }) // for good, as the record will close
	if r.parent == nil {
		r.network.ask = func(_ context.Context, refused protocol.Connection) bool {
			host := refused.String()
			return r.approve(refused.Call, event.Leave{Kind: event.ToConnect, Subject: host}, "connect to "+host) == nil
		}
	}
	switch mode {
	case record.ReadOnly:
		r.freeze()
	case record.AskFirst:
		r.askBeforeWriting()
	}
	return nil
}

// freeze leaves the refusal to the kernel. The check on each call only tells the model why.
func (r *run) freeze() {
	const why = "the user has made this turn read-only, so only read and exec work"
	r.beforeBox = append(r.beforeBox, func() error {
		for i, grant := range r.policy.Grants {
			// A third-party agent cannot run without its own files.
			if grant.Access == sandbox.Writable && (r.def.Agent == "" || grant.Path != r.policy.Home) {
				r.policy.Grants[i].Access = sandbox.Frozen
			}
		}
		return nil
	})
	r.beforeCall = append(r.beforeCall, func(c *call) error {
		if c.writes() {
			return fault.New(fault.Denied, why).Hint("describe the change that you would make")
		}
		return nil
	})
}

func (r *run) askBeforeWriting() {
	// Another program's calls cannot be seen one by one, so it is all one command.
	if program := r.program; program != nil {
		r.program = func() error {
			err := r.approve(0, event.Leave{Kind: event.ToRun, Subject: "agent " + r.def.Agent}, "change files for this whole turn")
			if fault.Is(err, fault.Denied) { // a person reads this one, and no model
				return fault.New(fault.Denied, "the agent was not allowed to change files, so it did not start").
					Hint("to have it answer without changing any, use the mode read-only")
			}
			if err != nil {
				return err
			}
			return program()
		}
		return
	}
	r.beforeCall = append(r.beforeCall, func(c *call) error {
		args, err := toolspec.Parse(c.Call)
		switch {
		case err != nil && toolspec.Writes(c.Name):
			return err
		case err != nil || !args.Writes():
			return nil
		case args.Path != "":
			return r.approve(c.No, event.Leave{Kind: event.ToEdit}, args.Tool+" "+args.Path)
		}
		line := args.Tool + " " + args.Command
		for _, redirect := range [][2]string{{"<", args.In}, {">", args.Out}, {"2>", args.Err}} {
			if redirect[1] != "" {
				line += " " + redirect[0] + redirect[1]
			}
		}
		return r.approve(c.No, event.Leave{Kind: event.ToRun, Subject: line}, line)
	})
}

// approve returns nil only once the record says that a person has allowed it. The wait ends with the run.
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
	remembered := slices.Contains(standing, leave)
	if !remembered && r.turn.terms.Mode == "" {
		return fault.New(fault.Denied, "it takes the user's approval to %s", title).Hint("a turn sent with --mode can ask for it")
	}
	if plain.Text(title) != title {
		title = strconv.Quote(title) // or what a display strips would be approved unseen
	}
	var no int64
	if !r.commit(func(tx record.Tx) {
		no = tx.AskApproval(r.Run, event.ApprovalAsked{CallNo: int(call), Leave: leave, Title: title}, remembered)
	}) {
		return unanswered
	}
	for rec := r.turn.rec; !r.ended(); {
		stamp := rec.Bell.Stamp()
		var verdict event.Verdict
		r.fail(rec.Read(func(tx record.Tx) { verdict = tx.Verdict(no) }), fault.Internal)
		switch verdict {
		case "":
			r.fail(rec.Bell.Wait(r.ctx, stamp), fault.Internal)
		case event.Allowed:
			return nil
		default:
			return fault.New(fault.Denied, "the user did not allow this").Hint("do not try another way to the same end")
		}
	}
	r.commit(func(tx record.Tx) {
		tx.AnswerApproval(event.ApprovalAnswered{ApprovalNo: no, Verdict: event.Unanswered})
	})
	return unanswered
}
