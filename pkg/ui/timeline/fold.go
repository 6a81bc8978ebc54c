package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
)

// fold builds the steps of a turn. It keeps a run for the turn itself, and one for each sub-agent.
type fold struct {
	tx   record.Tx
	turn record.Turn
	// runs is by id. byCellNo has the same runs, with the turn's own at zero.
	runs     map[string]*run
	byCellNo map[int64]*run
	// cells are the sub-agents' runs, in the order that they were first seen.
	cells []*run
	// events are those that have been read.
	events []event.Event
}

type run struct {
	// step holds the run's steps. For a sub-agent, it is also shown as a step.
	step  *Step
	model string
	round int
	// saidFrom is the event after which streamed text belongs to the request in flight.
	saidFrom int64
	// models has each round's latest request.
	models      map[int]*Step
	calls       map[int]*Step
	named       map[callKey]*Step
	connections map[int64]*Step
}

// callKey includes the round, because some providers reuse a call's id.
type callKey struct {
	round int
	id    string
}

func newRun(step *Step) *run {
	return &run{step: step, models: map[int]*Step{}, calls: map[int]*Step{}, named: map[callKey]*Step{}, connections: map[int64]*Step{}}
}

func newFold(tx record.Tx, turn record.Turn) *fold {
	root := newRun(&Step{Steps: []*Step{}})
	root.model = turn.Model
	return &fold{tx: tx, turn: turn, runs: map[string]*run{turn.TurnID: root}, byCellNo: map[int64]*run{0: root}}
}

// read builds the steps of one run, or of record.EveryRun, between two places.
func (f *fold) read(cellNo int64, runID string, from, before place) {
	f.events = f.tx.Milestones(runID, from.seq, before.seq)
	for _, e := range f.events {
		f.event(e)
	}
	for line := range f.tx.LinesBetween(cellNo, from.entryNo, before.entryNo) {
		f.line(line)
	}
}

// cell adds the run of a sub-agent. It returns nil for any other run, such as a job's.
func (f *fold) cell(cellNo int64, runID string) *run {
	c := f.tx.Cell(cellNo, runID)
	if c.CellNo == 0 {
		return nil
	}
	step := CellStep(c)
	step.Round = f.byCellNo[0].round
	r := newRun(step)
	f.runs[c.RunID], f.byCellNo[c.CellNo], f.cells = r, r, append(f.cells, r)
	return r
}

// CellStep returns the step of a sub-agent, without the steps inside it.
func CellStep(c record.Cell) *Step {
	step := &Step{
		ID: fmt.Sprint("c", c.CellNo), Kind: Cell, Start: c.At, Name: c.Precursor, Title: c.Dir, CallNo: c.CallNo, CellNo: c.CellNo,
		Open: c.StopReason == "", Outcome: string(c.StopReason), Error: Failure(c.Ending), Detail: c.Detail,
		Tally: &record.CellTally{Cells: 1, Rounds: c.Rounds, Cost: c.Cost},
	}
	if !step.Open {
		step.End, step.Failed = c.At.Add(millis(c.DurationMs)), !c.Kept
	}
	if step.Failed && c.StopReason.IsSoft() {
		step.Outcome = "discarded at " + step.Outcome
	}
	return step
}

// Failure names why a run did not finish its work, or is empty if it did or was stopped by a person.
func Failure(end record.Ending) string {
	if end.StopReason == event.Failed || end.StopReason.IsHard() {
		return cmp.Or(string(end.Error), string(end.StopReason))
	}
	return ""
}

// add puts a step under the call that caused it. If that call is not on this page, the step goes directly in the run.
func (r *run) add(step *Step, callNo int) *Step {
	parent := cmp.Or(r.calls[callNo], r.step)
	parent.Steps = append(parent.Steps, step)
	return step
}

// finish attaches the sub-agents to their calls, and returns the page. last is set if the page reaches the turn's end.
func (f *fold) finish(last bool) Page {
	root := f.byCellNo[0]
	for _, cell := range f.cells {
		root.add(cell.step, cell.step.CallNo)
	}
	Walk([]*Step{root.step}, func(step *Step) {
		slices.SortStableFunc(step.Steps, func(a, b *Step) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Round, b.Round)) })
	})
	page := Page{Steps: root.step.Steps}
	if last && died(f.turn, f.events) {
		page.DiedAt = f.tx.LastHeard(f.turn)
		cutOff(page.Steps, page.DiedAt)
	}
	if !f.turn.Open() {
		Walk(page.Steps, func(step *Step) { step.Open = false })
	}
	return page
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
