package runner

import (
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// withdraw marks as taken, without reading them, the waiting messages that no later turn should act on.
func (t *turn) withdraw(tx record.Tx, ending record.Ending) {
	var upTo int64
	switch {
	case ending.StopReason == event.Cancelled:
		upTo = t.lastStopped(tx)
	case ending.StopReason == event.Failed && t.taken == t.row.InboxFrom:
		upTo = t.lastBlocking(tx)
	}
	if upTo <= t.taken {
		return
	}
	for ; t.taken < upTo; t.taken++ {
		m, _ := tx.MessageAfter(t.taken)
		tx.Say(t.row.Run(), 0, record.MessageEntry, message.Message{Role: message.User, Text: plain.Head(m.Text, spillEdge) + "\n" + notePrefix + "Withdrawn unread."})
	}
	tx.Take(t.row.Run(), upTo)
}

// lastStopped is the last message that a stop found waiting.
func (t *turn) lastStopped(tx record.Tx) (inboxNo int64) {
	for _, control := range tx.Controls(t.row) {
		if control.Kind == record.Stop {
			inboxNo = max(inboxNo, control.InboxTo)
		}
	}
	return inboxNo
}

// lastBlocking finds messages whose turn has twice failed to start, and returns the last of them. It returns zero unless they
// block a message with other terms, whose turn might be able to start.
func (t *turn) lastBlocking(tx record.Tx) (inboxNo int64) {
	if before := tx.Turn(t.row.TurnNo - 1); before.StopReason != event.Failed || before.InboxFrom != t.row.InboxFrom {
		return 0
	}
	for inboxNo = t.taken; ; inboxNo++ {
		switch next, found := tx.EnvelopeAfter(inboxNo); {
		case !found:
			return 0
		case next.Terms != t.sent:
			return inboxNo
		}
	}
}
