// Package render prints events and tables for a terminal.
//
//	printer := render.NewPrinter(os.Stderr, render.Options{Colour: cli.Colour(os.Stderr), Stream: true})
//	defer printer.Finish()
//	for e := range events {
//		printer.Print(e)
//	}
package render

import (
	"io"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/protocol/message"
)

// maxName bounds the name of a spore in the margin.
const maxName = 400

// Style is the parameter of a terminal's colour and style sequence (SGR).
type Style string

// The styles. The zero Style is the terminal's own.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Paint gives text the style if colour is wanted.
func (s Style) Paint(colour bool, text string) string {
	if !colour || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Options say how much a Printer shows.
type Options struct {
	Colour bool
	// Stream shows the reply's text and the output of commands as they come, with thinking dimmed.
	Stream bool
	// Verbose shows every event. Without it there are only tool calls and what is out of the ordinary.
	Verbose bool
	// Clock begins each line with the local time of day.
	Clock bool
}

// Printer writes events for a person to read. It is not safe for concurrent use.
type Printer struct {
	to      io.Writer
	options Options
	// open is the stream whose text is on the last, unfinished line.
	open stream
	err  error
}

type stream struct {
	turnID string
	kind   message.DeltaKind
}

// NewPrinter returns a Printer, which the caller must Finish.
func NewPrinter(to io.Writer, options Options) *Printer { return &Printer{to: to, options: options} }

// Print shows an event, if the options call for it. An event that names its spore is shown with the name.
func (p *Printer) Print(e event.Event) {
	if delta, ok := event.As[event.Stream](e); ok {
		if p.options.Stream && !e.OfCell() {
			p.printDelta(e, delta)
		}
		return
	}
	if output, ok := event.As[event.ToolOutput](e); ok && p.options.Stream {
		for line := range strings.Lines(plain.Overwritten(output.Shown())) {
			p.Finish()
			p.write(p.margin(e) + Dim.Paint(p.options.Colour, "  │ "+strings.TrimSuffix(line, "\n")) + "\n")
		}
		return
	}
	line, isDetail, isWarning := eventtext.Describe(e)
	if line == "" || isDetail && !p.options.Verbose {
		// One reply must not run into the next, even with no line between them.
		if !e.OfCell() && e.TurnID == p.open.turnID && e.Name == (event.Round{}).EventName() {
			p.Finish()
		}
		return
	}
	style := Dim
	if isWarning {
		style = Yellow
	}
	p.Finish()
	p.write(p.margin(e) + style.Paint(p.options.Colour, "· "+line) + "\n")
}

func (p *Printer) printDelta(e event.Event, delta event.Stream) {
	text := plain.Text(delta.Text)
	if text == "" {
		return
	}
	source := stream{e.TurnID, delta.Kind}
	if p.open != source {
		p.Finish()
	}
	var style Style
	if delta.Kind == message.ThinkingDelta {
		style = Dim
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if p.open != source {
			out.WriteString(p.margin(e))
		}
		line, ended := strings.CutSuffix(line, "\n")
		out.WriteString(style.Paint(p.options.Colour, line))
		if p.open = source; ended {
			out.WriteByte('\n')
			p.open = stream{}
		}
	}
	p.write(out.String())
}

func (p *Printer) margin(e event.Event) (margin string) {
	if p.options.Clock {
		margin = Dim.Paint(p.options.Colour, e.At.Local().Format(time.TimeOnly)) + " "
	}
	if e.Spore != "" {
		margin += Bold.Paint(p.options.Colour, plain.Line(e.Spore, maxName)) + " "
	}
	return margin
}

// Finish ends a line of streamed text, so that something else can be written. Printing may go on after it.
func (p *Printer) Finish() {
	if p.open != (stream{}) {
		p.open = stream{}
		p.write("\n")
	}
}

// Err is the first write that failed. Nothing is written after it.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.to, text)
	}
}
