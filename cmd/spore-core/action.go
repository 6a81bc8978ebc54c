package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/actions"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("action", talking, "List, approve or deny what agents propose to run on the host.", &actionVerb{})
	register(actions.Verb, hidden, "", &actionRunnerCmd{})
}

type actionVerb struct {
	Ls      actionLs      `cmd:"" default:"withargs" help:"List the open proposals."`
	Show    actionShow    `cmd:"" help:"Show a proposal, and its result."`
	Approve actionApprove `cmd:"" help:"Run a proposal's command, once."`
	Deny    actionDeny    `cmd:"" help:"Refuse a proposal."`
	Check   actionCheck   `cmd:"" help:"List the declared actions, and what is wrong with any."`
}

type actionLs struct {
	Name string `arg:"" optional:"" help:"The spore. The default is all."`
	All  bool   `short:"a" help:"Also list the latest proposals that have ended."`
}

func (v *actionLs) Run(flags *globals, host *spore.Host) (err error) {
	spores := []workspace.Workspace{{Name: v.Name}}
	if v.Name == "" {
		spores, err = workspace.List(host.Config.Home)
	}
	listed := []spore.Proposal{}
	for _, ws := range spores {
		found, failure := spore.ProposalsOf(host, ws.Name).List(v.All)
		listed, err = append(listed, found...), errors.Join(err, failure)
	}
	if flags.JSON {
		return errors.Join(err, cli.JSON(listed))
	}
	if len(listed) == 0 && err == nil {
		cli.Notef("no proposals")
	}
	for _, p := range listed {
		printProposal(p)
	}
	return err
}

// printProposal prints a proposal without a table, which would cut a long command short.
func printProposal(p spore.Proposal) {
	fmt.Printf("%s %s %s, proposed %s\n  run:    %s\n", p.Spore, p.ID, p.Status, short.Ago(p.ProposedAt), p.Command)
	if p.Why != "" {
		fmt.Printf("  why:    %q\n", p.Why)
	}
	if p.Status == proposal.Pending {
		fmt.Printf("  expires in %s\n", short.Duration(time.Until(p.ExpiresAt)))
	} else {
		fmt.Printf("  result: %s\n", plain.Text(p.Outcome()))
	}
}

type actionShow struct {
	Name string `arg:"" help:"The spore."`
	ID   string `arg:"" help:"The proposal."`
}

func (v *actionShow) Run(flags *globals, host *spore.Host) error {
	p, err := spore.ProposalsOf(host, v.Name).Find(v.ID)
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.JSON(p)
	}
	printProposal(p)
	fmt.Print(p.Output)
	return nil
}

type actionApprove struct {
	Proposal actionShow `embed:""`
	Yes      bool       `short:"y" help:"Do not ask for confirmation. Required when there is no terminal."`
}

func (v *actionApprove) Run(flags *globals, host *spore.Host) error {
	p, err := spore.ProposalsOf(host, v.Proposal.Name).Find(v.Proposal.ID)
	if err == nil && p.Status == proposal.Pending && !v.Yes {
		err = confirmProposal(p)
	}
	if err == nil {
		p, err = spore.ProposalsOf(host, p.Spore).Decide(spore.Decision{ID: p.ID, Approve: true, Command: p.Command})
	}
	if err == nil {
		p, err = spore.ProposalsOf(host, p.Spore).Await(context.Background(), p)
	}
	switch {
	case err != nil:
		return err
	case flags.JSON:
		if err = cli.JSON(p); err == nil && p.Status != proposal.Succeeded {
			err = cli.Failed
		}
		return err
	}
	if fmt.Print(p.Output); p.Status != proposal.Succeeded {
		return cli.WithStatus(fault.New(fault.ActionFailed, "%s: %s", p.Command, p.Outcome()), cli.Failed)
	}
	fmt.Fprintln(os.Stderr, "ran", p.Command)
	return nil
}

// confirmProposal shows the command from the record, and asks for confirmation. The user may have the id from the agent,
// whose description cannot be trusted.
func confirmProposal(p spore.Proposal) error {
	if !front.AtTerminal() {
		return fault.New(fault.Usage, "%s would run %s", p.ID, p.Command).Hint("add --yes to run it, since there is no terminal to confirm it on")
	}
	fmt.Fprintf(os.Stderr, "%s proposes to run this on the host, outside the sandbox:\n\n  %s\n\nRun it? [y/N] ", p.Spore, p.Command)
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if word := strings.ToLower(strings.TrimSpace(line)); word != "y" && word != "yes" {
		return fault.New(fault.Denied, "the command was not run, and the proposal is still open").Hint("spore action deny %s %s refuses it", p.Spore, p.ID)
	}
	return nil
}

type actionDeny struct {
	Proposal actionShow `embed:""`
	Reason   []string   `arg:"" optional:"" help:"What to tell the agent."`
}

func (v *actionDeny) Run(flags *globals, host *spore.Host) error {
	p, err := spore.ProposalsOf(host, v.Proposal.Name).Decide(spore.Decision{ID: v.Proposal.ID, Reason: strings.Join(v.Reason, " ")})
	return acknowledge(flags, err, "denied", p)
}

type actionCheck struct{}

func (*actionCheck) Run(flags *globals, host *spore.Host) error {
	names, err := action.Names(host.Config.Dir)
	declared := []*action.Action{}
	for _, name := range names {
		a, failure := action.Load(host.Config.Dir, name)
		if failure == nil {
			declared = append(declared, a)
			if _, missing := os.Stat(a.Run[0]); missing != nil {
				failure = fault.New(fault.BadConfig, "the action %s cannot run: %w", name, missing)
			}
		}
		if failure != nil {
			cli.Notef("spore: %v", failure)
			err = cli.Failed
		}
	}
	if flags.JSON {
		return errors.Join(err, cli.JSON(declared))
	}
	for _, a := range declared {
		fmt.Printf("%s\n  run: %s\n", a.Usage(), proposal.Quote(a.Run...))
	}
	if len(names) == 0 {
		cli.Notef("no actions; spore-actions(7) says how to declare one")
	}
	return err
}

type actionRunnerCmd struct {
	Workspace runnerCmd `embed:""`
	ID        string    `arg:""`
}

func (c *actionRunnerCmd) Run() error { return actions.Main(workspace.Workspace(c.Workspace), c.ID) }
