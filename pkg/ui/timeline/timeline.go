// Package timeline turns a turn's events and transcript into a tree of steps, for the page and for traces.
//
//	all := timeline.Whole(tx, turn)
//	first := timeline.Divide(tx, turn, 80).Page(1)
//
// Events give the times and costs, and the transcript gives the text. A turn whose events are pruned still has its steps.
package timeline

import (
	"cmp"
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
	Cells      Kind = "cells" // the many sub-agents of one call: a Tally, and the first few with no answer
	Connection Kind = "connection"
	Change     Kind = "change" // its Name is the directory, its Title the path, and its Text any remark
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
	// Error is the type of a sub-agent's failure.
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
	// CellNo is set for the kind Cell. Tally is set for Cell and Cells.
	CellNo int64             `json:"cellNo,omitempty"`
	Tally  *record.CellTally `json:"tally,omitempty"`
	// Entries are the rows of the transcript that it shows.
	Entries []int64 `json:"-"`
	Steps   []*Step `json:"-"`
}

// Page is a stretch of a turn, or all of it.
type Page struct {
	Steps []*Step
	// DiedAt is when the runner died, in the last page of a turn that crashed. The turn's own end is only when the crash was
	// found.
	DiedAt time.Time
}

// place is a point in a turn: before this event, and before this entry.
type place struct{ seq, entryNo int64 }

func bounds(tx record.Tx, turn record.Turn) (start, end place) {
	return place{turn.FirstSeq, tx.EntryAfter(turn.TurnNo - 1)}, place{cmp.Or(turn.LastSeq, tx.LastSeq()) + 1, tx.EntryAfter(turn.TurnNo)}
}

// Whole builds all the steps of an ended turn, including those of its sub-agents.
func Whole(tx record.Tx, turn record.Turn) Page {
	start, end := bounds(tx, turn)
	f := newFold(tx, turn)
	f.read(record.EveryRun, "", start, end)
	return f.finish(true)
}

// OfCell builds the steps of one of a turn's sub-agents.
func OfCell(tx record.Tx, turn record.Turn, cell record.Cell) []*Step {
	start, end := bounds(tx, turn)
	f := newFold(tx, turn)
	step := f.cell(cell.CellNo, "").step
	f.read(cell.CellNo, cell.RunID, start, end)
	f.finish(false)
	return step.Steps
}

// Walk calls visit on each step, parents first.
func Walk(steps []*Step, visit func(*Step)) {
	for _, step := range steps {
		visit(step)
		Walk(step.Steps, visit)
	}
}
