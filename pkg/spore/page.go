package spore

import (
	"math"
	"slices"

	"github.com/spore/spore/pkg/record"
)

// Page is a part of a spore's conversation, read at one moment. Unlike events, a conversation is never pruned.
type Page struct {
	Lines []record.TurnLine `json:"lines"`
	// Turns are the turns that end within the page or are still running, oldest first. A turn that could not start has no
	// lines.
	Turns []Turn `json:"turns"`
	// Earlier is true if there are more lines before the first one. PageBefore returns them.
	Earlier bool `json:"earlier"`
	// LastSeq is the latest event at the moment of reading. A Watch can continue from it.
	LastSeq int64 `json:"lastSeq"`
}

// PageBefore returns about limit lines from just before an entry. If entryNo is zero, it returns the latest lines. Its cost
// does not depend on the size of the record. A page never begins with a tool's result.
func (h *Host) PageBefore(name string, entryNo int64, limit int) (Page, error) {
	return h.page(name, func(tx record.Tx, page *Page) (firstTurn, lastTurn int64) {
		before, lastTurn := int64(math.MaxInt64), tx.LastTurn().TurnNo
		if entryNo != 0 {
			before, lastTurn = entryNo, tx.TurnOfEntry(entryNo)-1
		}
		if page.Lines, page.Earlier = tx.LinesBefore(before, max(limit, 1)); page.Earlier {
			firstTurn = page.Lines[0].TurnNo
		}
		return firstTurn, lastTurn
	})
}

// PageAfter returns all that follows an entry, with that entry's turn.
func (h *Host) PageAfter(name string, entryNo int64) (Page, error) {
	return h.page(name, func(tx record.Tx, page *Page) (firstTurn, lastTurn int64) {
		page.Lines, page.Earlier = tx.LinesAfter(entryNo), entryNo != 0
		return tx.TurnOfEntry(entryNo), tx.LastTurn().TurnNo
	})
}

func (h *Host) page(name string, fill func(record.Tx, *Page) (firstTurn, lastTurn int64)) (page Page, err error) {
	err = h.read(name, func(tx record.Tx) {
		first, last := fill(tx, &page)
		page.Turns, page.LastSeq = tx.Turns(last, int(max(last-first+1, 0))), tx.LastSeq()
	})
	slices.Reverse(page.Turns)
	return page, err
}
