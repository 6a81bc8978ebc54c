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

// errInterrupted ends the command by the signal that it got, which makes a shell leave its loop as an exit status would not.
var errInterrupted = errors.New("interrupted")

// session is this process's tie to the shell. Behind a front, it can be the runner of the turn that it follows.
type session struct {
	link     *front.Link
	resident *runner.Resident
	// caught and cause stand in for the front, where spore-core is run by hand.
	caught chan os.Signal
	cause  syscall.Signal
}

// interruptions are the signals that end the following of a turn. A one-off's include all that leaves its answer with no reader.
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

// catch returns a context that ends with the first of the signals; a second is not caught.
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

// release undoes catch, so that a signal ends the process even in a write that nobody reads.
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

// flush passes on what has been printed. Heir gives the arguments that would go on from there.
func (s *session) flush(heir func() []string) {
	if s.link != nil {
		s.link.Flush(heir)
	}
}

// exit ends the command, and then the process.
func (s *session) exit(err error, asJSON bool) {
	if errors.Is(err, errInterrupted) {
		if s.link == nil {
			front.DieOf(s.cause)
		}
		err = cli.Failed // the front dies of its signal, whatever the status
	}
	if s.resident == nil {
		cli.Exit("spore", err, asJSON)
	}
	s.link.Exit(cli.Report("spore", err, asJSON))
	s.resident.Wait()
}
