package record

import (
	"math"
	"slices"

	"github.com/spore/spore/pkg/protocol/message"
)

// TurnLine is a Line with the turn that it belongs to.
type TurnLine struct {
	TurnNo int64 `json:"turnNo"`
	Line
}

// LinesBefore returns, oldest first, the last limit lines before an entry, and whether there are earlier ones.
// It goes further back if that is needed to keep a tool's result with its call.
func (tx Tx) LinesBefore(entryNo int64, limit int) (lines []TurnLine, earlier bool) {
	for row := range tx.Rows("SELECT turnNo, entryNo, at, round, kind, message FROM entry WHERE thread = 0 AND entryNo < ? ORDER BY entryNo DESC", entryNo) {
		if earlier = len(lines) >= limit && lines[len(lines)-1].Role != message.ToolRole; earlier {
			break
		}
		var line TurnLine
		if !row.Scan(line.columns()...) {
			break
		}
		lines = append(lines, line.withoutData())
	}
	slices.Reverse(lines)
	return lines, earlier
}

// LinesAfter returns all lines after an entry.
func (tx Tx) LinesAfter(entryNo int64) []TurnLine { return tx.linesAfter(entryNo, math.MaxInt64) }

func (tx Tx) linesAfter(entryNo, lastTurn int64) (lines []TurnLine) {
	for row := range tx.Rows("SELECT turnNo, entryNo, at, round, kind, message FROM entry WHERE thread = 0 AND entryNo > ? ORDER BY entryNo", entryNo) {
		var line TurnLine
		if !row.Scan(line.columns()...) || line.TurnNo > lastTurn {
			break
		}
		lines = append(lines, line.withoutData())
	}
	return lines
}

// TurnOfEntry is the number of an entry's turn, or zero.
func (tx Tx) TurnOfEntry(entryNo int64) (turnNo int64) {
	tx.Row("SELECT turnNo FROM entry WHERE entryNo = ?", entryNo).Scan(&turnNo)
	return turnNo
}

func (l *TurnLine) columns() []any {
	return []any{&l.TurnNo, &l.EntryNo, col(&l.At), &l.Round, &l.Kind, col(&l.Message)}
}

func (l *TurnLine) withoutData() TurnLine {
	for i := range l.Media {
		l.Media[i].Data = nil
	}
	return *l
}
