package record

import (
	"time"

	"github.com/spore/spore/pkg/protocol/message"
)

// Line is a row of the spore's own conversation. Its media have a name and a type, but no data.
type Line struct {
	EntryNo int64     `json:"entryNo"`
	At      time.Time `json:"at"`
	Round   int       `json:"round"`
	Kind    EntryKind `json:"kind"`
	message.Message
}

// Lines returns the conversation after an entry, up to the end of a turn.
func (tx Tx) Lines(afterEntry, turnNo int64) (lines []Line) {
	for _, line := range tx.linesAfter(afterEntry, turnNo) {
		lines = append(lines, line.Line)
	}
	return lines
}
