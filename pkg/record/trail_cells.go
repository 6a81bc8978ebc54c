package record

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
)

// Cell is the outline of a sub-agent. It has no StopReason until it ends.
type Cell struct {
	CellNo     int64
	TurnNo     int64
	RunID      string
	CallNo     int
	At         time.Time
	DurationMs int64
	Precursor  string
	Model      string
	Dir        string
	// Kept says that it gave an answer, and that the answer was kept.
	Kept   bool
	Rounds int
	Cost   money.Micros
	Ending
}

const selectCell = "SELECT cellNo, turnNo, runId, callNo, at, durationMs, precursor, model, cellWs, kept, rounds, costMicros, stopReason, error, detail FROM cell "

func (c *Cell) columns() []any {
	return []any{
		&c.CellNo, &c.TurnNo, &c.RunID, &c.CallNo, col(&c.At), col(&c.DurationMs), &c.Precursor, &c.Model, &c.Dir,
		col(&c.Kept), col(&c.Rounds), &c.Cost, col(&c.StopReason), col(&c.Error), col(&c.Detail),
	}
}

// Cell returns the sub-agent with this number or this run, or the zero Cell.
func (tx Tx) Cell(cellNo int64, runID string) (c Cell) {
	tx.Row(selectCell+"WHERE cellNo = ? OR runId = ?", cellNo, runID).Scan(c.columns()...)
	return c
}

// CellsOfCall returns at most limit of the sub-agents that one call started, beginning after the number after. With onlyFailed,
// it returns only those that ended with no answer.
func (tx Tx) CellsOfCall(turnNo int64, callNo int, onlyFailed bool, after int64, limit int) (cells []Cell) {
	for row := range tx.Rows(selectCell+"WHERE turnNo = ? AND callNo = ? AND (NOT ? OR NOT kept) AND cellNo > ? ORDER BY cellNo LIMIT ?", turnNo, callNo, onlyFailed, after, limit) {
		var c Cell
		row.Scan(c.columns()...)
		cells = append(cells, c)
	}
	return cells
}

// CellTally sums up the sub-agents of one call. Failed counts those that ended with no answer.
type CellTally struct {
	CallNo   int          `json:"-"`
	From, To time.Time    `json:"-"`
	Cells    int          `json:"cells"`
	Running  int          `json:"running"`
	Failed   int          `json:"failed"`
	Rounds   int          `json:"rounds"`
	Cost     money.Micros `json:"costMicros"`
}

// CellTallies has one tally for each call of a turn that started sub-agents.
func (tx Tx) CellTallies(turnNo int64) (tallies []CellTally) {
	for row := range tx.Rows(`SELECT callNo, min(at), CAST(max(round(unixepoch(at, 'subsec') * 1000) + ifnull(durationMs, 0)) AS INTEGER), count(*),
		sum(stopReason ISNULL), sum(kept IS 0), sum(ifnull(rounds, 0)), sum(costMicros) FROM cell WHERE turnNo = ? GROUP BY callNo`, turnNo) {
		var t CellTally
		var endMs int64
		row.Scan(&t.CallNo, col(&t.From), &endMs, &t.Cells, &t.Running, &t.Failed, &t.Rounds, &t.Cost)
		t.To = time.UnixMilli(endMs)
		tallies = append(tallies, t)
	}
	return tallies
}

// CellOfEntry is the sub-agent that an entry belongs to, or the zero Cell.
func (tx Tx) CellOfEntry(entryNo int64) (c Cell) {
	tx.Row(selectCell+"WHERE cellNo = (SELECT thread FROM entry WHERE entryNo = ?)", entryNo).Scan(c.columns()...)
	return c
}

// FirstEntryOfCall is the first line of the first sub-agent that a call started.
func (tx Tx) FirstEntryOfCall(turnNo int64, callNo int) (entryNo int64) {
	tx.Row("SELECT min(entryNo) FROM entry WHERE thread IN (SELECT cellNo FROM cell WHERE turnNo = ? AND callNo = ? ORDER BY cellNo LIMIT 100)", turnNo, callNo).Scan(col(&entryNo))
	return entryNo
}
