// Package eventtext describes each kind of event in one line that is safe for a terminal.
package eventtext

import (
	"fmt"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
)

const lineLimit = 400

// weight says who wants to see a note.
type weight int

const (
	detail   weight = iota // only with Verbose
	progress               // always
	warning
)

// note is what there is to say about one event. The zero note says nothing.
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

// describe gives a kind of event its text.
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
		said.text = "cell: " + said.text
	}
	said.text = plain.Line(said.text, lineLimit)
	return said
}

// Line is an event as one line with no newline, or "" for one that has none, such as a piece of a reply.
func Line(e event.Event) string { return noteOn(e).text }

// Warning is an event's Line if it tells of something out of the ordinary, and else "".
func Warning(e event.Event) string {
	if said := noteOn(e); said.weight == warning {
		return said.text
	}
	return ""
}

// Describe is an event's Line, with whether it is a mere detail, and whether it tells of something out of the ordinary.
func Describe(e event.Event) (line string, isDetail, isWarning bool) {
	said := noteOn(e)
	return said.text, said.weight == detail, said.weight == warning
}
