package spore

import (
	"iter"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

// LogOptions choose turns. The zero value is all of them.
type LogOptions struct {
	// Last keeps only this many of the latest turns.
	Last int64
	// Turn keeps only one turn, named by its number, its id or "last".
	Turn string
}

// Logged is a turn with its part of the conversation.
type Logged struct {
	Turn
	Entries []record.Line `json:"entries"`
}

// Log ranges over a spore's turns, oldest first. It includes messages that compaction removed from the context. An error ends
// the sequence.
func (h *Host) Log(name string, options LogOptions) iter.Seq2[Logged, error] {
	return func(yield func(Logged, error) bool) {
		rec, err := h.record(name)
		if err != nil {
			yield(Logged{}, err)
			return
		}
		defer rec.Close()
		var first, last, entryNo int64
		err = rec.Read(func(tx record.Tx) {
			switch first, last = 1, tx.LastTurn().TurnNo; {
			case options.Last < 0:
				tx.Fail(fault.New(fault.Usage, "a count of turns cannot be negative"))
			case options.Turn != "":
				first = findTurn(tx, rec.Workspace, options.Turn).TurnNo
				last = first
			case options.Last > 0:
				first = max(1, last-options.Last+1)
			}
			entryNo = tx.EntryAfter(first-1) - 1
		})
		for turnNo := first; turnNo <= last && err == nil; turnNo++ {
			logged := Logged{Entries: []record.Line{}}
			err = rec.Read(func(tx record.Tx) {
				logged.Turn, logged.Entries = tx.Turn(turnNo), append(logged.Entries, tx.Lines(entryNo, turnNo)...)
			})
			if err == nil && !yield(logged, nil) {
				return
			}
			if count := len(logged.Entries); count > 0 {
				entryNo = logged.Entries[count-1].EntryNo
			}
		}
		if err != nil {
			yield(Logged{}, err)
		}
	}
}
