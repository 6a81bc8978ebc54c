package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/spore/spore/pkg/record"
)

const (
	// fewCells is the most sub-agents of one call that are listed one by one. More are shown as a tally.
	fewCells = 3
	// failuresListed is how many of the sub-agents with no answer are listed with a tally.
	failuresListed = 10
)

// Pages divides a turn's own steps into pages of whole rounds. Pages count from the turn's start, so a page does not change
// as the turn grows.
type Pages struct {
	// Shown is a sub-agent that is always listed under its call, even among many.
	Shown record.Cell

	tx      record.Tx
	turn    record.Turn
	end     place
	starts  []record.RoundStart
	tallies []record.CellTally
}

// Divide splits a turn into pages. Once a page has this many entries, the next round starts a new one.
func Divide(tx record.Tx, turn record.Turn, entries int) *Pages {
	start, end := bounds(tx, turn)
	p := &Pages{tx: tx, turn: turn, end: end, starts: []record.RoundStart{{EntryNo: start.entryNo}}, tallies: tx.CellTallies(turn.TurnNo)}
	for _, round := range tx.RoundStarts(start.entryNo, end.entryNo) {
		if last := &p.starts[len(p.starts)-1]; last.Entries >= entries && round.Round > last.Round {
			p.starts = append(p.starts, round)
		} else {
			last.Entries += round.Entries
		}
	}
	return p
}

// Count returns the number of pages, which is at least one.
func (p *Pages) Count() int { return len(p.starts) }

// Holding returns the number of the page that shows an entry. For a sub-agent's entry, that is the page of the call that
// started the sub-agent.
func (p *Pages) Holding(entryNo int64) int {
	if cell := p.tx.CellOfEntry(entryNo); cell.CellNo != 0 {
		entryNo = cmp.Or(p.tx.FirstEntryOfCall(cell.TurnNo, cell.CallNo), entryNo)
	}
	return max(1, sort.Search(len(p.starts), func(i int) bool { return p.starts[i].EntryNo > entryNo }))
}

// Page builds one page, numbered from 1 to Count. Its sub-agents come without their own steps, which OfCell returns.
func (p *Pages) Page(number int) Page {
	start, before, last := p.starts[number-1], p.end, number == p.Count()
	var until time.Time
	if !last {
		next := p.starts[number]
		before, until = place{cmp.Or(p.tx.SeqOfRound(p.turn, next.Round, before.seq), before.seq), next.EntryNo}, next.At
	}
	from := place{p.turn.FirstSeq, start.EntryNo}
	if number > 1 {
		from.seq = cmp.Or(p.tx.SeqOfRound(p.turn, start.Round, before.seq), before.seq)
	}
	f := newFold(p.tx, p.turn)
	f.read(0, p.turn.TurnID, from, before)
	if last && p.turn.Open() {
		f.stream()
	}
	root := f.byCellNo[0]
	if !last { // the end of an open step is on a later page
		Walk(root.step.Steps, func(step *Step) { step.Open = false })
	}
	for _, tally := range p.tallies {
		// Sub-agents with no recorded call are placed by their time.
		stray := (tally.CallNo == 0 || len(f.events) == 0) && !tally.From.Before(start.At) && (last || tally.From.Before(until))
		if root.calls[tally.CallNo] != nil || stray {
			for _, step := range p.cellsOf(tally) {
				root.add(step, tally.CallNo)
			}
		}
	}
	return f.finish(last)
}

func (p *Pages) cellsOf(tally record.CellTally) (steps []*Step) {
	many := tally.Cells > fewCells
	cells := p.tx.CellsOfCall(p.turn.TurnNo, tally.CallNo, many, 0, failuresListed)
	if p.Shown.CellNo != 0 && p.Shown.CallNo == tally.CallNo && !slices.ContainsFunc(cells, func(c record.Cell) bool { return c.CellNo == p.Shown.CellNo }) {
		cells = append(cells, p.Shown)
	}
	for _, cell := range cells {
		steps = append(steps, CellStep(cell))
	}
	if !many {
		return steps
	}
	all := &Step{
		ID: fmt.Sprint("t", p.turn.TurnNo, ".", tally.CallNo), Kind: Cells, Start: tally.From, CallNo: tally.CallNo,
		Open: tally.Running > 0, Tally: &tally, Steps: steps,
	}
	if !all.Open {
		all.End = tally.To
	}
	return []*Step{all}
}
