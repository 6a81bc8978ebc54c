// Package eventtext describes each kind of event in one line that is safe for a terminal.
package eventtext

import (
	"fmt"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
)

const lineLimit = 400

// weight says how important a note is, which decides when it is shown.
type weight int

const (
	detail   weight = iota // only with Verbose
	progress               // always
	warning
)

// note is the description of one event. The zero note prints nothing.
type note struct {
	weight weight
	text   string
}

func (w weight) say(format string, args ...any) note { return note{w, fmt.Sprintf(format, args...)} }

type describer struct {
	name string
	note func(event.Event) note
}

var describers []describer

// describe registers the function that describes one kind of event.
func describe[P event.Payload](say func(P) note) {
	var kind P
	describers = append(describers, describer{kind.EventName(), func(e event.Event) note {
		if payload, ok := event.As[P](e); ok {
			return say(payload)
		}
		return undescribed(e)
	}})
}

func undescribed(e event.Event) note { return detail.say("%s %s", e.Name, e.Payload) }

func noteOn(e event.Event) note {
	say := undescribed
	for _, known := range describers {
		if known.name == e.Name {
			say = known.note
		}
	}
	said := say(e)
	if said.text != "" && e.OfCell() {
		said.text = "sub-agent: " + said.text
	}
	said.text = plain.Line(said.text, lineLimit)
	return said
}

// Line describes an event in one line, with no newline. It returns "" for an event with no description, such as a piece of a
// reply.
func Line(e event.Event) string { return noteOn(e).text }

// Warning returns the event's Line if the event is a warning, and "" otherwise.
func Warning(e event.Event) string {
	if said := noteOn(e); said.weight == warning {
		return said.text
	}
	return ""
}

// Describe returns the event's Line, and whether the event is only a detail or is a warning.
func Describe(e event.Event) (line string, isDetail, isWarning bool) {
	said := noteOn(e)
	return said.text, said.weight == detail, said.weight == warning
}
