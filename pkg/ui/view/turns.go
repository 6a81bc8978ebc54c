package view

import (
	"cmp"
	"context"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/ui/timeline"
)

// turnRow is a turn with the start of what it was asked, and without its answer.
type turnRow struct {
	record.Turn
	Asked string `json:"asked"`
	// Unpriced is the part of its cost that was counted for models with no known price.
	Unpriced money.Micros       `json:"unpricedMicros"`
	Changes  record.ChangeState `json:"changes,omitempty"`
}

func rowOf(tx record.Tx, turn record.Turn) turnRow {
	turn.Output = ""
	return turnRow{turn, plain.Line(tx.Asked(turn, 400), 200), tx.Unpriced(turn.TurnNo), tx.ChangeStateOf(turn.TurnNo)}
}

// turnList is the list beside a turn.
type turnList struct {
	Turns []turnRow `json:"turns"`
	Last  int64     `json:"last"`
	// Crashed says that the last turn has neither an end nor a runner.
	Crashed bool `json:"crashed"`
}

// turns lists the latest turns, those "upTo" a number, or with "sort" the most expensive. The list moves if necessary to
// include "turn".
func (d data) turns(_ context.Context, q *query) (any, error) {
	ws, err := d.find(q.Get("spore"))
	if err != nil {
		return nil, err
	}
	list := turnList{Turns: []turnRow{}}
	// A turn may begin or end during the reading, so the lock must be free both before and after.
	_, heldBefore := ws.Holder()
	err = d.read(ws.Name, func(tx record.Tx) {
		last := tx.LastTurn()
		list.Last, list.Crashed = last.TurnNo, last.Open()
		upTo := cmp.Or(q.number("upTo"), last.TurnNo)
		if shown := q.number("turn"); shown != 0 && (shown > upTo || shown <= upTo-rowsInList) {
			upTo = shown + rowsInList/10
		}
		turns := tx.Turns(upTo, rowsInList)
		if q.Get("sort") == "cost" {
			turns = tx.DearestTurns(rowsInList)
		}
		for _, turn := range turns {
			list.Turns = append(list.Turns, rowOf(tx, turn))
		}
	})
	_, heldAfter := ws.Holder()
	list.Crashed = list.Crashed && !heldBefore && !heldAfter
	return list, err
}

func findTurn(tx record.Tx, q *query) record.Turn {
	turn := tx.FindTurn(cmp.Or(q.Get("turn"), "last"))
	if turn.TurnNo == 0 {
		tx.Fail(fault.New(fault.NotFound, "%s has no turn %.40s", q.Get("spore"), q.Get("turn")))
	}
	return turn
}

// shownTurn is a turn with some pages of its steps, from the page From on.
type shownTurn struct {
	Turn      turnRow         `json:"turn"`
	Pages     [][]*shownStep  `json:"pages"`
	From      int             `json:"from"`
	PageCount int             `json:"pageCount"`
	Pruned    bool            `json:"pruned"`
	Died      bool            `json:"died"`
	Batch     record.Batch    `json:"batch,omitzero"`
	Causes    []record.Cause  `json:"causes,omitempty"`
	Proposals []shownProposal `json:"proposals,omitempty"`
	Work      *shownWork      `json:"work,omitempty"`
	changedFiles
}

// timeline gives the pages "from" and "to". Without those it gives the last two, or the two that lead up to "entry".
func (d data) timeline(ctx context.Context, q *query) (any, error) {
	var shown shownTurn
	var first record.Message
	err := d.read(q.Get("spore"), func(tx record.Tx) {
		turn := findTurn(tx, q)
		shown.Turn, shown.Pruned = rowOf(tx, turn), !tx.HasEvents(turn)
		shown.Proposals, first = proposalsOf(tx, turn), tx.FirstMessage(turn.TurnNo)
		if shown.Batch = tx.BatchOfTurn(turn.TurnNo); shown.Batch.Failed > 0 {
			shown.Causes = tx.Causes(shown.Batch.BatchNo)
		}
		pages, show := timeline.Divide(tx, turn, entriesInPage), newPresenter(tx, turn, turn.TurnID, q)
		pages.Shown, shown.PageCount = show.soughtCell, pages.Count()
		to := min(cmp.Or(int(q.number("to")), pages.Count()), pages.Count())
		if show.entryNo != 0 && !q.Has("from") {
			to = pages.Holding(show.entryNo)
		}
		shown.From = min(cmp.Or(int(q.number("from")), max(to-1, 1)), to)
		for number := shown.From; number <= to && ctx.Err() == nil; number++ {
			page := pages.Page(number)
			shown.Pages, shown.Died = append(shown.Pages, show.run(page.Steps)), !page.DiedAt.IsZero()
		}
	})
	if err == nil {
		shown.changedFiles, err = d.changedFiles(q.Get("spore"), shown.Turn)
	}
	if err == nil {
		shown.Work, err = d.workOf(q.Get("spore"), first)
	}
	return shown, err
}

// cell returns the steps of one sub-agent.
func (d data) cell(_ context.Context, q *query) (steps any, err error) {
	err = d.read(q.Get("spore"), func(tx record.Tx) {
		cell := tx.Cell(q.number("cell"), "")
		if cell.CellNo == 0 {
			tx.Fail(fault.New(fault.NotFound, "%s has no such sub-agent", q.Get("spore")))
			return
		}
		turn := tx.Turn(cell.TurnNo)
		steps = newPresenter(tx, turn, cell.RunID, q).run(timeline.OfCell(tx, turn, cell))
	})
	return steps, err
}

// cells lists the sub-agents that one call started. "after" gives the number to start above, and "failed" picks only the
// failed ones.
func (d data) cells(_ context.Context, q *query) (any, error) {
	var list someOf[*shownStep]
	err := d.read(q.Get("spore"), func(tx record.Tx) {
		turn := findTurn(tx, q)
		var steps []*timeline.Step
		for _, cell := range tx.CellsOfCall(turn.TurnNo, int(q.number("call")), q.Has("failed"), q.number("after"), rowsInList+1) {
			steps = append(steps, timeline.CellStep(cell))
		}
		list = firstOf(newPresenter(tx, turn, "", q).steps(steps))
	})
	return list, err
}

// someOf is one part of a long list.
type someOf[Row any] struct {
	Rows []Row `json:"rows"`
	More bool  `json:"more"`
}

func firstOf[Row any](rows []Row) someOf[Row] {
	return someOf[Row]{append([]Row{}, rows[:min(len(rows), rowsInList)]...), len(rows) > rowsInList}
}
