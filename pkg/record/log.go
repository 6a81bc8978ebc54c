package record

import (
	"time"

	"github.com/spore/spore/pkg/chat"
)

// Line is a row of the spore's own conversation. Its media have a name and a type, but no data.
type Line struct {
	EntryNo int64     `json:"entryNo"`
	At      time.Time `json:"at"`
	Round   int       `json:"round"`
	Kind    EntryKind `json:"kind"`
	chat.Message
}

// EntryBefore is the number of the conversation's last entry before a turn, or zero.
func (tx Tx) EntryBefore(turnNo int64) (entryNo int64) {
	if turnNo > 1 {
		tx.Row("SELECT entryNo FROM entry WHERE thread = 0 AND turnNo < ? ORDER BY entryNo DESC LIMIT 1", turnNo).Scan(&entryNo)
	}
	return entryNo
}

// Lines returns the conversation after an entry, up to the end of a turn.
func (tx Tx) Lines(afterEntry, turnNo int64) (lines []Line) {
	for _, line := range tx.linesAfter(afterEntry, turnNo) {
		lines = append(lines, line.Line)
	}
	return lines
}
