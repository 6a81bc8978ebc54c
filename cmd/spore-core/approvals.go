package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/operate/trust"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("allow", talking, "Approve a request of the running turn.", &allowCmd{})
	register("deny", talking, "Refuse a request of the running turn.", &denyCmd{})
	register("approvals", reading, "List what waits for approval, and what is always allowed.", &approvalsCmd{})
}

type denyCmd struct {
	Name   string `arg:"" help:"The spore, or . for the current directory's."`
	Number int64  `arg:"" optional:"" help:"Which request, if several wait."`
}

func (c *denyCmd) Run(flags *globals, host *spore.Host) error {
	return c.answer(flags, host, "denied", spore.Answer{})
}

func (c *denyCmd) answer(flags *globals, host *spore.Host, verdict string, answer spore.Answer) error {
	answer.ApprovalNo, answer.Origin = c.Number, record.Person
	asked, err := host.Answer(c.Name, answer)
	if err == nil && !flags.JSON {
		cli.Notef("%s: %s", verdict, asked.Title)
		if answer.Always && asked.Rules() != nil {
			cli.Notef("always allowed: %s", asked.Scope())
		}
	}
	return acknowledge(flags, err, verdict, asked)
}

type allowCmd struct {
	Request denyCmd `embed:""`
	Always  bool    `help:"Also allow similar requests from now on: any edit, this kind of command, this host or this credential."`
}

func (c *allowCmd) Run(flags *globals, host *spore.Host) error {
	return c.Request.answer(flags, host, "allowed", spore.Answer{Allow: true, Always: c.Always})
}

type approvalsCmd struct {
	Name   string `arg:"" help:"The spore, or . for the current directory's."`
	Forget bool   `help:"Forget everything that is always allowed."`
}

func (c *approvalsCmd) Run(flags *globals, host *spore.Host) error {
	always, err := trust.Permissions(host.Config, c.Name, c.Forget)
	if err != nil {
		return err
	}
	pending, err := host.Pending(c.Name)
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(map[string]any{"pending": pending, "always": always})
	}
	// The text is quoted and never cut, because a person decides on it.
	for _, asked := range pending {
		fmt.Printf("%d\t%s\t%s\n", asked.ApprovalNo, asked.Kind, strconv.Quote(asked.Title))
	}
	for _, leave := range always {
		subjects := leave.Rules()
		if subjects == nil {
			subjects = []string{leave.Subject}
		}
		for _, subject := range subjects {
			fmt.Printf("always\t%s\t%s\n", leave.Kind, plain.Line(subject, 200))
		}
	}
	return nil
}

// approver returns a function that asks at the terminal, or nil if there is no terminal.
func (s *session) approver() func(context.Context, spore.Approval) (spore.Answer, bool) {
	if s.link == nil || !front.AtTerminal() {
		return nil
	}
	return func(ctx context.Context, asked spore.Approval) (spore.Answer, bool) {
		always := "[a]lways"
		if asked.Rules() != nil {
			always += " " + asked.Scope()
		}
		for {
			word, answered := s.link.Ask(ctx, "May the agent "+plain.Text(asked.Title)+"? [o]nce, "+always+" or [n]o: ")
			answer := spore.Answer{Origin: record.Person}
			switch strings.ToLower(word) {
			case "a", "always":
				answer.Allow, answer.Always = true, true
			case "o", "once", "y", "yes":
				answer.Allow = true
			case "n", "no", "":
			default:
				continue
			}
			return answer, answered
		}
	}
}
