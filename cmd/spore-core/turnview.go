package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

// The exit statuses of a followed turn, besides cli's.
const (
	detached    cli.Status = front.Detached
	atSoftLimit cli.Status = 4
)

// turnView shows a turn: as JSON lines, live on a terminal, or as progress on stderr and the answer on stdout.
type turnView struct {
	session *session
	name    string
	json    bool
	verbose bool
	oneOff  bool
	// toTerminal is set if stdout is a terminal, and live if stderr is one too.
	toTerminal, live, colour bool

	printer *render.Printer
	// shown is the message's receipt, with After set to the last event that was printed.
	shown spore.Sent
	// streamed is the text of the latest reply that a live view has shown.
	streamed strings.Builder
}

func newTurnView(flags *globals, name string, verbose bool) *turnView {
	view := &turnView{session: &flags.session, name: name, json: flags.JSON, verbose: verbose, toTerminal: cli.IsTerminal(os.Stdout), colour: cli.Colour(os.Stderr)}
	view.live = view.toTerminal && cli.IsTerminal(os.Stderr)
	return view
}

func (v *turnView) sent(sent spore.Sent) {
	v.name = sent.Spore
	if v.json {
		_ = cli.JSON(struct {
			Event string `json:"event"`
			spore.Sent
		}{"sent", sent})
	}
}

func (v *turnView) event(e spore.Event) {
	if v.json {
		_ = cli.JSON(e)
		return
	}
	v.printer.Print(e)
	if !v.live || e.OfCell() {
		return
	}
	if piece, ok := event.As[event.Stream](e); ok && piece.Kind == message.MessageDelta {
		v.streamed.WriteString(piece.Text)
	} else if e.Name == (event.Round{}).EventName() || e.Name == (event.Retry{}).EventName() {
		v.streamed.Reset()
	}
}

// watch shows what follow sees, and turns the outcome into an exit status.
func (v *turnView) watch(host *spore.Host, follow func(context.Context, spore.Observer) (spore.Result, error)) error {
	approve := v.session.approver() // ask for it now, while this process is still part of the shell's job
	ctx := v.session.follow(host, interruptions(v.oneOff))
	v.printer = render.NewPrinter(cli.Stderr, render.Options{Colour: v.colour, Stream: v.live, Verbose: v.verbose})
	result, err := follow(ctx, spore.Observer{
		Approve: approve,
		Sent: func(sent spore.Sent) {
			v.sent(sent)
			v.shown = sent
			v.session.flush(v.resumption)
		},
		Event: func(e spore.Event) {
			v.event(e)
			v.shown.After = e.Seq
			v.session.flush(v.resumption)
		},
	})
	v.printer.Finish()
	switch {
	case v.oneOff && ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, context.Canceled):
		if v.json {
			_ = cli.JSON(map[string]string{"event": "detached"})
		}
		cli.Notef("spore: the turn runs on; spore attach %[1]s follows it, and spore stop %[1]s ends it", v.name)
		return detached
	case fault.Is(err, fault.Crashed):
		return cli.WithStatus(err, cli.Failed)
	case err != nil:
		return err
	}
	if err := v.print(result); err != nil {
		return err
	}
	switch reason := result.Turn.StopReason; {
	case reason.Concluded():
		return nil
	case reason.IsSoft():
		return atSoftLimit
	}
	return cli.Failed
}

func (v *turnView) print(result spore.Result) error {
	if v.json {
		return cli.JSON(struct {
			Event string `json:"event"`
			spore.Result
		}{"result", result})
	}
	turn := result.Turn
	// Print the answer unless it has just been streamed. Other text may have been streamed before it.
	if output := turn.Output; output != "" && !strings.HasSuffix("\n\n"+v.streamed.String(), "\n\n"+output) {
		if v.toTerminal {
			output = plain.Text(output)
		}
		if _, err := fmt.Fprintln(cli.Stdout, strings.TrimSuffix(output, "\n")); err != nil {
			return err
		}
	}
	switch reason := turn.StopReason; {
	case reason == event.Question:
		cli.Notef("spore: that is a question; spore send %s answers it", v.name)
	case reason.IsSoft():
		cli.Notef("spore: answered at a soft limit, so the work may be unfinished (%s)", reason)
	case reason == event.Failed:
		cli.Notef("spore: %s (%s)", turn.Detail, turn.Error)
	case reason.IsHard():
		cli.Notef("spore: %s (%s)", turn.Detail, reason)
	case reason == event.Cancelled:
		cli.Notef("spore: %s", strings.TrimSuffix("the turn was cancelled: "+turn.Detail, ": "))
	}
	if v.shown.Repeated && turn.Output == "" && !turn.StopReason.Concluded() {
		cli.Notef("spore: that is how turn %d ended for this request id; see what it did with spore log %s, and use a new id to send it again", turn.TurnNo, v.name)
	}
	if turn.Continuation != "" {
		cli.Notef("spore: what it had done is in %s", turn.Continuation)
	}
	if !result.Read && !v.oneOff {
		cli.Notef("spore: the message waits unread for the next send; spore stop %s withdraws it", v.name)
	}
	return nil
}
