// Package timeline folds a turn's events and transcript into a tree of steps, for the page and for traces.
//
//	page := timeline.Read(tx, turn, timeline.Cursor{}, 400)
//
// Events give the times and costs, and the transcript the words. A turn whose events are pruned still has its steps.
package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// Kind is a kind of step.
type Kind string

// The kinds of step.
const (
	Message    Kind = "message" // to the agent; its Name is a record.EntryKind
	Model      Kind = "model"
	Tool       Kind = "tool"
	Cell       Kind = "cell"
	Connection Kind = "connection"
	Change     Kind = "change" // its Name is the directory, and its Title the path
	Notice     Kind = "notice" // any other event worth a line
)

// Step is one thing that a run did.
type Step struct {
	// ID is unique in the record.
	ID    string    `json:"id"`
	Kind  Kind      `json:"kind"`
	Start time.Time `json:"start"`
	// End is zero for an instant, for a step that is Open, and for one whose events are pruned.
	End  time.Time `json:"end,omitzero"`
	Open bool      `json:"open,omitempty"`
	// Name is the model, the tool, the precursor, the host or the event.
	Name    string `json:"name"`
	Title   string `json:"title,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	// Error is the type of a cell's failure.
	Error string `json:"-"`
	// Detail says more about the Outcome.
	Detail string `json:"detail,omitempty"`

	Round  int    `json:"round,omitempty"`
	CallNo int    `json:"callNo,omitempty"`
	CallID string `json:"-"`
	Args   string `json:"args,omitempty"`
	// Text is the message, the reply or the tool's result.
	Text     string         `json:"text,omitempty"`
	Thinking string         `json:"thinking,omitempty"`
	Calls    []message.Call `json:"-"`
	Usage    *event.Usage   `json:"usage,omitempty"`
	// Entries are the rows of the transcript that it shows.
	Entries []int64 `json:"entries,omitempty"`
	Steps   []*Step `json:"steps,omitempty"`
}

// Cursor is a place in a turn: before this event, and before this entry. The zero Cursor is the turn's end.
type Cursor struct {
	Seq     int64 `json:"seq"`
	EntryNo int64 `json:"entryNo"`
}

// Page is a stretch of a turn.
type Page struct {
	Steps []*Step `json:"steps"`
	// Earlier is zero if the page has the turn's start.
	Earlier Cursor `json:"earlier,omitzero"`
	// Pruned means that the turn's events are gone.
	Pruned bool `json:"pruned"`
	// DiedAt is set in the last page of a turn whose runner died: the turn's own end is only when that was found.
	DiedAt time.Time `json:"diedAt,omitzero"`
}

// Whole is the limit of a page that holds any turn.
const Whole = math.MaxInt32

// Read folds about limit events, or entries if those are pruned, from just before a cursor.
func Read(tx record.Tx, turn record.Turn, before Cursor, limit int) Page {
	end := Cursor{Seq: cmp.Or(turn.LastSeq, tx.LastSeq()) + 1, EntryNo: tx.EntryAfter(turn.TurnNo)}
	before = Cursor{min(cmp.Or(before.Seq, end.Seq), end.Seq), min(cmp.Or(before.EntryNo, end.EntryNo), end.EntryNo)}
	events := tx.Milestones(turn, before.Seq, limit)
	page := Page{Pruned: len(tx.Milestones(turn, turn.FirstSeq+1, 1)) == 0}
	more := len(events) == limit && events[0].Seq > turn.FirstSeq
	if more {
		events = events[max(0, slices.IndexFunc(events, opensRound)):]
	}
	var lines []record.CellLine
	entryNo := before.EntryNo
	for line := range tx.LinesBack(turn.TurnNo, before.EntryNo) {
		if page.Pruned {
			more = len(lines) >= limit && lines[len(lines)-1].Role != message.ToolRole
		}
		if more && (page.Pruned || precedes(line, events[0])) {
			break
		}
		lines, entryNo = append(lines, line), line.EntryNo
	}
	if more {
		if page.Earlier = (Cursor{before.Seq, entryNo}); len(events) > 0 {
			page.Earlier.Seq = events[0].Seq
		}
	}
	f := newFold(tx, turn)
	for _, e := range events {
		f.event(e)
	}
	if turn.Open() && before == end {
		f.stream()
	}
	for _, line := range slices.Backward(lines) {
		f.line(line)
	}
	page.Steps, page.DiedAt = f.finish(), lastHeard(tx, turn, events)
	if !page.DiedAt.IsZero() {
		cutOff(page.Steps, page.DiedAt)
	}
	if !turn.Open() || before != end {
		Walk(page.Steps, func(step *Step) { step.Open = false })
	}
	return page
}

func opensRound(e event.Event) bool { return e.Name == event.Round{}.EventName() && !e.OfCell() }

// precedes reports whether a line belongs to the page before the one that begins with an event.
func precedes(line record.CellLine, first event.Event) bool {
	// Several rounds can share a millisecond.
	if round, ok := event.As[event.Round](first); ok && !first.OfCell() && line.CellNo == 0 {
		return line.Round < round.Index
	}
	return !line.At.After(first.At)
}

// Walk calls visit on each step, parents first.
func Walk(steps []*Step, visit func(*Step)) {
	for _, step := range steps {
		visit(step)
		Walk(step.Steps, visit)
	}
}
