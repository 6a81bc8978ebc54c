// Package actions records a person's decision on a proposal, and runs the command if it was approved.
//
// A command runs at most once. The approval is committed only while a new process holds the proposal's lock. That process
// writes the status Running to disk before it starts the command, and no status leads back to Pending. So an open proposal
// whose lock is free has crashed. If its status is Approved, the command never ran. If its status is Running, nobody can
// know.
package actions

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Verb is the hidden subcommand of spore that runs an approved proposal. Its arguments are those of sibling.RunnerVerb,
// followed by the proposal's id.
const Verb = "__action"

// Decision is a person's approval or denial of a proposal.
type Decision struct {
	ID      string
	Approve bool
	// Command is what the person was shown. An approval is refused unless this matches the proposal's command.
	Command string
	// By says who decided, and Reason is passed on to the agent with a denial.
	By, Reason string
}

// Decide records a decision and, if it is an approval, starts the command. A later decision on the same proposal is refused.
func Decide(cfg *config.Config, rec *record.Record, d Decision) (p proposal.Proposal, err error) {
	if _, err := Settle(cfg, rec, time.Now()); err != nil {
		return p, err
	}
	if _, paused := cfg.Paused(); paused && d.Approve {
		return p, fault.New(fault.Paused, "spores are paused, so no action runs").Hint("spore unpause, and approve it again")
	}
	var goAhead *os.File
	err = rec.WriteSynced(func(tx record.Tx) {
		if p = tx.Proposal(d.ID); !p.Waits(tx.Now) {
			tx.Fail(NotPending(p))
			return
		}
		p.DecidedAt, p.DecidedBy = tx.Now, plain.Line(d.By, 200)
		if !d.Approve {
			p.Status, p.Detail = proposal.Denied, plain.Line(d.Reason, 2000)
			recordEnd(cfg, tx, rec.Workspace, &p)
			return
		}
		if d.Command != p.Command {
			tx.Fail(fault.New(fault.RequestChanged, "that is not the command of %s", p.ID).Hint("read the proposal again"))
			return
		}
		var err error
		goAhead, err = launch(rec.Workspace, p)
		tx.Fail(err)
		p.Status = proposal.Approved
		tx.AdvanceProposal(p)
	})
	_ = goAhead.Close()
	if p.Spore = rec.Workspace.Name; err == nil && !d.Approve {
		reportEnd(cfg, rec)
	}
	return p, err
}

// NotPending says why it is too late to decide on a proposal.
func NotPending(p proposal.Proposal) error {
	if p.Status == proposal.Pending {
		p.Status = proposal.Expired
	}
	return fault.New(fault.NotPending, "%s is no longer open. %s", p.ID, p.Outcome())
}

func launch(ws workspace.Workspace, p proposal.Proposal) (goAhead *os.File, err error) {
	lock, err := ws.LockAction(p.ProposalNo, false)
	if lock == nil {
		return nil, cmp.Or[error](err, fault.New(fault.StartFailed, "an earlier approval is still being undone").Hint("try again"))
	}
	defer lock.Close()
	goAhead, _, err = background.StartWithLock(ws, lock, Verb, p.ID)
	return goAhead, err
}

// currentCommand builds the command that a proposal would run now. It fails if that differs from what was proposed.
func currentCommand(cfg *config.Config, ws workspace.Workspace, p proposal.Proposal) (*action.Action, action.Command, error) {
	def, err := definition.Load(ws.Lead().Path(workspace.Definition))
	if err != nil {
		return nil, action.Command{}, err
	}
	if !slices.Contains(def.Actions, p.Action) {
		return nil, action.Command{}, fault.New(fault.Denied, "the spore no longer has the action %s", p.Action)
	}
	declared, err := action.Load(cfg.Dir, p.Action)
	if err != nil {
		return nil, action.Command{}, err
	}
	command, err := declared.Command(p.Arguments)
	if err != nil || command.Digest != p.Digest || command.Line != p.Command {
		return nil, command, fault.New(fault.RequestChanged, "the action %s, or its program, has changed since the proposal", p.Action)
	}
	return declared, command, nil
}

// Due reports whether a proposal has expired or crashed, so that Settle would end it.
func Due(ws workspace.Workspace, p proposal.Proposal, now time.Time) bool {
	if p.Status == proposal.Pending {
		return !p.Waits(now)
	}
	return p.Status.Open() && !ws.RunsAction(p.ProposalNo)
}

// Settle ends the proposals that have expired or crashed, and returns them.
func Settle(cfg *config.Config, rec *record.Record, now time.Time) (ended []proposal.Proposal, err error) {
	err = rec.WriteSynced(func(tx record.Tx) {
		for _, p := range tx.OpenProposals() {
			if Due(rec.Workspace, p, now) {
				p = Lapsed(p)
				recordEnd(cfg, tx, rec.Workspace, &p)
				ended = append(ended, p)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if len(ended) > 0 {
		reportEnd(cfg, rec)
	}
	return ended, nil
}

// Lapsed returns an expired or crashed proposal with the status that Settle will record.
func Lapsed(p proposal.Proposal) proposal.Proposal {
	switch p.Status {
	case proposal.Pending:
		p.Status = proposal.Expired
	case proposal.Approved:
		p.Status, p.Detail = proposal.Voided, "it was approved, but spore was killed or the machine stopped before its start"
	default:
		p.Status, p.Detail = proposal.Unknown, "spore was killed or the machine stopped while it ran"
	}
	return p
}

// recordEnd records how a proposal ended, and queues a message for the agent. If an approved command did not succeed, the owner
// gets a notice too, because the agent may say nothing about it.
func recordEnd(cfg *config.Config, tx record.Tx, ws workspace.Workspace, p *proposal.Proposal) {
	var files []event.File
	if p.Output != "" {
		// The output is attached, so that it arrives as data.
		path := filepath.Join(workspace.Attachments, "action-"+p.ID+".txt")
		if err := atomicfile.ReplaceUnder(ws.Dir, path, []byte(p.Output), 0o644, atomicfile.Volatile); err != nil {
			p.Detail = strings.TrimPrefix(p.Detail+"; its output is only in the record's view proposals", "; ")
		} else {
			files = []event.File{{Path: path, Bytes: int64(len(p.Output))}}
		}
	}
	tx.EndProposal(p, files)
	if p.DecidedBy != "" && p.Status != proposal.Succeeded && p.Status != proposal.Denied {
		notice.Ask(cfg, tx, ws, p.TurnNo, "proposal-end:"+p.ID, fault.New(fault.ActionFailed, "the action %s (%s): %s", p.Action, p.ID, p.Outcome()).
			Hint("`spore action show %s %s` has its output", ws.Lead().Name, p.ID))
	}
}

// reportEnd starts the deliveries and the turn that report a proposal's end. If that fails, or spores are paused, a later
// tick starts them.
func reportEnd(cfg *config.Config, rec *record.Record) {
	background.StartCourier(rec)
	if _, paused := cfg.Paused(); !paused {
		_, _ = runner.Wake(rec.Workspace, nil)
	}
}
