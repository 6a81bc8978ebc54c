package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spore/spore/pkg/cli"
	"github.com/spore/spore/pkg/front"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
)

// errInterrupted ends the command by SIGINT, which makes a shell leave its loop as an exit status would not.
var errInterrupted = errors.New("interrupted")

// session is this process's tie to the shell. Behind a front, it can be the runner of the turn that it follows.
type session struct {
	link     *front.Link
	resident *runner.Resident
}

// follow readies the process to show a turn. The context ends with the first of the signals; a second is not caught.
func (s *session) follow(host *spore.Host, signals ...syscall.Signal) context.Context {
	if s.link == nil {
		var caught []os.Signal
		for _, one := range signals {
			caught = append(caught, one)
		}
		ctx, stop := signal.NotifyContext(context.Background(), caught...)
		context.AfterFunc(ctx, stop)
		return ctx
	}
	cli.Stdout, cli.Stderr = s.link.Stdout(), s.link.Stderr()
	s.resident = &runner.Resident{Settle: s.link.Outlive}
	host.Resident = s.resident
	return s.link.Detach(signals...)
}

// flush passes on what has been printed. Heir gives the arguments that would go on from there.
func (s *session) flush(heir func() []string) {
	if s.link != nil {
		s.link.Flush(heir)
	}
}

// exit ends the command, and then the process.
func (s *session) exit(err error, asJSON bool) {
	switch interrupted := errors.Is(err, errInterrupted); {
	case s.resident == nil && interrupted:
		front.DieOf(syscall.SIGINT)
	case s.resident == nil:
		cli.Exit("spore", err, asJSON)
	case interrupted:
		s.link.DieOf(syscall.SIGINT)
	default:
		s.link.Exit(cli.Report("spore", err, asJSON))
	}
	s.resident.Wait()
}
