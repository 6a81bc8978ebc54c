package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	// maxOpenProposals keeps an agent from burying its owner in requests.
	maxOpenProposals = 10
	maxWhy           = 300
)

func (d caller) listProposals(context.Context, rpc.None) (all []proposal.Proposal, err error) {
	err = d.run.turn.rec.Read(func(tx record.Tx) { all = append(tx.OpenProposals(), tx.EndedProposals(maxOpenProposals)...) })
	return all, err
}

// propose records a proposal, and tells the owner. If a proposal for the same command is already open, it returns that one.
func (d caller) propose(_ context.Context, asked proposal.Request) (p proposal.Proposal, err error) {
	r, t := d.run, d.run.turn
	if !slices.Contains(r.def.Actions, asked.Action) {
		return p, fault.New(fault.Denied, "you have no action %.40q", asked.Action).Hint("yours are %s", strings.Join(r.def.Actions, ", "))
	}
	declared, err := action.Load(t.config.Dir, asked.Action)
	if err != nil {
		return p, err
	}
	command, err := declared.Command(asked.Arguments)
	if err != nil {
		return p, err
	}
	if err := refuseWritable(t.config, append(command.Programs, action.Path(t.config.Dir, asked.Action), declared.Dir)); err != nil {
		return p, err
	}
	for name, value := range asked.Arguments {
		if r.knownSecrets().String(value) != value {
			return p, fault.New(fault.Denied, "%s holds a secret, which must not be shown or recorded", name)
		}
	}
	if twin, where := pendingElsewhere(t.ws, asked.Action, command.Line); where != "" {
		return p, fault.New(fault.Exists, "this command already waits for a person, as %s in %s", twin.ID, where).
			Hint("do not propose it again; its result goes to that conversation")
	}
	asked.Why = plain.Line(r.knownSecrets().String(asked.Why), maxWhy)
	p = proposal.Proposal{ID: proposalID(), Spore: t.ws.Name, TurnNo: r.TurnNo, Request: asked, Command: command.Line, Digest: command.Digest}
	err = t.rec.WriteSynced(func(tx record.Tx) {
		open := slices.DeleteFunc(tx.OpenProposals(), func(o proposal.Proposal) bool { return o.Status == proposal.Pending && !o.Waits(tx.Now) })
		if at := slices.IndexFunc(open, func(o proposal.Proposal) bool { return o.Action == p.Action && o.Digest == p.Digest }); at >= 0 {
			p = open[at]
			return
		}
		if len(open) >= maxOpenProposals {
			tx.Fail(fault.New(fault.Denied, "%d of your proposals are open, which is the limit", len(open)).Hint("wait until a person has decided on them"))
			return
		}
		tx.Propose(&p, declared.Expires)
		what := fault.New(fault.AwaitsApproval, "the agent proposes to run this on the host:\n\n%s\n\n", codeBlock(p.Command))
		if p.Why != "" {
			what.Message += "Its reason, in its own words:\n\n" + codeBlock(p.Why) + "\n\n"
		}
		what.Message += "The proposal expires in " + short.Duration(declared.Expires)
		notice.Ask(t.config, tx, t.ws, r.TurnNo, "proposal:"+p.ID,
			what.Hint("decide with `spore action approve %s %s` or `deny`, or in Telegram with `/approve %[2]s`", t.ws.Lead().Name, p.ID))
	})
	if err == nil {
		background.StartCourier(t.rec)
	}
	return p, err
}

// pendingElsewhere finds a proposal for the same command in another of the spore's conversations. Each slot of a fresh schedule
// starts with no history, and would otherwise ask the owner again.
func pendingElsewhere(own workspace.Workspace, actionName, command string) (twin proposal.Proposal, conversation string) {
	lead := own.Lead()
	others, _ := workspace.ListConversations(lead) // a conversation that cannot be read does not block a proposal
	for _, ws := range append(others, lead) {
		if ws.Name == own.Name {
			continue
		}
		summary, _ := record.Summarize(ws)
		for _, p := range summary.Proposals {
			if p.Action == actionName && p.Command == command && p.Waits(time.Now()) {
				return p, ws.Name
			}
		}
	}
	return twin, ""
}

// codeBlock keeps an agent's text from being read as Markdown.
func codeBlock(text string) string { return strings.TrimPrefix(fenced(text), ":\n") }

// proposalID begins with a letter, which tells it from the number of a request for approval.
func proposalID() string {
	var random [3]byte
	_, _ = rand.Read(random[:])
	return fmt.Sprintf("p%x", random)
}
