// Package program is the code of spore-tail. It is a package so that several programs can share one installed file.
package program

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"slices"

	"github.com/alecthomas/kong"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

const description = `Print the events of a spore, or of all spores, and follow them as they happen.

  spore-tail q3 --after 120 --follow
  spore-tail --all -f -n 0 --event turn_end | jq .stopReason`

type tail struct {
	Name    string           `arg:"" optional:"" help:"The spore. The default is the current directory's."`
	All     bool             `short:"a" help:"Every spore, including those that are made later."`
	Runs    bool             `help:"With --all, the one-off turns of spore run too."`
	After   int64            `placeholder:"SEQ" help:"Skip the events up to this one."`
	Last    *int             `short:"n" placeholder:"N" help:"Begin with only the last N events of each spore."`
	Follow  bool             `short:"f" help:"Wait for more."`
	Event   []string         `short:"e" placeholder:"NAME" help:"Only events with these names."`
	Turn    string           `short:"t" help:"Only this turn, until it ends: a number, an id, or last."`
	JSON    bool             `name:"json" help:"Print JSON lines on a terminal too."`
	Text    bool             `help:"Print readable text in a pipe too."`
	Version kong.VersionFlag `help:"Print the version."`
}

// Main runs spore-tail, and ends the process.
func Main() {
	var flags tail
	_, err := cli.Parse("spore-tail", description, &flags, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = flags.run()
	}
	// Errors go to stderr even with --json, so that stdout has only events.
	cli.Exit("spore-tail", err, false)
}

func (t *tail) check() error {
	if err := eventtext.CheckEventNames(t.Event); err != nil {
		return err
	}
	switch {
	case t.All && (t.Name != "" || t.After != 0 || t.Turn != ""):
		return fault.New(fault.Usage, "a name, --after and --turn are each about one spore").Hint("leave them out, or leave out --all")
	case t.Runs && !t.All:
		return fault.New(fault.Usage, "--runs adds to --all").Hint("give both, or name one run")
	case t.JSON && t.Text:
		return fault.New(fault.Usage, "--json and --text exclude each other")
	}
	return nil
}

func (t *tail) run() error {
	if err := t.check(); err != nil {
		return err
	}
	host, err := spore.Open()
	if err != nil {
		return err
	}
	if !t.All {
		ws, err := host.Workspace(cmp.Or(t.Name, "."))
		if err != nil {
			return err
		}
		t.Name = ws.Name
	}
	if err := lookup.KeepOnlyRecords(host.Config, t.Name); fault.Is(err, fault.NoLandlock) {
		cli.Notef("spore-tail: running unconfined: %s", err)
	} else if err != nil {
		return err
	}
	ctx := whileRead(os.Stdout)
	if t.All {
		return t.print(host.WatchAll(ctx, spore.WatchAllOptions{Last: t.Last, Follow: t.Follow, Events: t.Event, OneOffs: t.Runs}))
	}
	return t.print(host.Watch(ctx, t.Name, spore.WatchOptions{After: t.After, Last: t.Last, Follow: t.Follow, Events: t.Event, Turn: t.Turn}))
}

func (t *tail) print(events iter.Seq2[spore.Event, error]) (outcome error) {
	readable := t.Text || !t.JSON && cli.IsTerminal(os.Stdout)
	printer := render.NewPrinter(os.Stdout, render.Options{Colour: cli.Colour(os.Stdout), Stream: true, Verbose: true, Clock: true})
	defer printer.Finish()
	for e, err := range events {
		switch {
		case errors.Is(err, context.Canceled):
			return outcome
		case err != nil && e.Spore != "":
			printer.Finish()
			cli.Notef("spore-tail: %s: %s", e.Spore, err)
			outcome, err = cli.Failed, nil
		case err != nil:
		case readable:
			printer.Print(e)
			err = printer.Err()
		case len(t.Event) > 0 && !slices.Contains(t.Event, e.Name):
			cli.Notef("spore-tail: %s: %s", cmp.Or(e.Spore, t.Name), eventtext.Line(e)) // a gap or a reset
		default:
			err = cli.JSON(e)
		}
		if err != nil {
			return err
		}
	}
	return outcome
}

// whileRead returns a context that ends when the other end of a pipe, a socket or a terminal closes. It does not need a
// write to find that out.
func whileRead(out *os.File) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(out.Fd())}}, -1)
		}
	}()
	return ctx
}
