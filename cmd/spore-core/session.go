package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

// errInterrupted makes the command die of the signal that it received. That makes a shell leave its loop, which an exit
// status would not.
var errInterrupted = errors.New("interrupted")

// session connects this process to the user's shell. Usually the small program spore stays in the foreground, and link leads
// to it (see package front). This process can then also be the runner of the turn that it follows.
type session struct {
	link     *front.Link
	resident *runner.Resident
	// caught and cause handle signals when there is no link, because spore-core was run directly.
	caught chan os.Signal
	cause  syscall.Signal
}

// interruptions returns the signals that stop the following of a turn. For a one-off they include those that mean that
// nobody can read its answer.
func interruptions(oneOff bool) []syscall.Signal {
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}
	if oneOff && !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	if oneOff {
		signals = append(signals, syscall.SIGPIPE)
	}
	return signals
}

// catch returns a context that ends at the first of the signals. A second signal is not caught.
func (s *session) catch(signals []syscall.Signal) context.Context {
	if s.link != nil {
		return s.link.Detach(signals...)
	}
	s.caught = make(chan os.Signal, 1)
	for _, one := range signals {
		signal.Notify(s.caught, one)
	}
	ctx, interrupt := context.WithCancel(context.Background())
	go func() {
		s.cause = (<-s.caught).(syscall.Signal)
		signal.Stop(s.caught)
		interrupt()
	}()
	return ctx
}

// release undoes catch, so that a signal ends the process even during a write that nobody reads.
func (s *session) release() {
	if s.link != nil {
		s.link.Detach()
	} else {
		signal.Stop(s.caught)
	}
}

// follow is catch for a process that shows a turn, and may run it too.
func (s *session) follow(host *spore.Host, signals []syscall.Signal) context.Context {
	if s.link != nil {
		cli.Stdout, cli.Stderr = s.link.Stdout(), s.link.Stderr()
		s.resident = &runner.Resident{Settle: s.link.Outlive}
		host.Starter.Resident = s.resident
	}
	return s.catch(signals)
}

// flush sends on what has been printed. heir returns the arguments with which a new process could continue from that point.
func (s *session) flush(resumeArgs func() []string) {
	if s.link != nil {
		s.link.Flush(resumeArgs)
	}
}

// exit ends the command, and then the process.
func (s *session) exit(err error, asJSON bool) {
	if errors.Is(err, errInterrupted) {
		if s.link == nil {
			front.DieOf(s.cause)
		}
		err = cli.Failed // the foreground process dies of its signal, whatever the status
	}
	if s.resident == nil {
		cli.Exit("spore", err, asJSON)
	}
	s.link.Exit(cli.Report("spore", err, asJSON))
	s.resident.Wait()
}
