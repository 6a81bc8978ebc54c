package record

import (
	"fmt"
	"slices"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
)

// toldCalls is how many of an attempt's tool calls the next attempt is told of.
const toldCalls = 20

// HasHadWork reports whether any message was an attempt at a piece of work.
func (tx Tx) HasHadWork() bool {
	return tx.Row("SELECT 1 FROM message WHERE workNo IS NOT NULL").Scan(new(int))
}

// StoppedByPerson reports whether spore stop cancelled a turn. A pause or a shutdown also cancels a turn, but does not count.
func (tx Tx) StoppedByPerson(turn Turn) bool {
	return turn.StopReason == event.Cancelled &&
		slices.ContainsFunc(tx.Controls(turn), func(c Control) bool { return c.Kind == Stop && c.Amount != ForPause })
}

// interrupted reports whether a turn ended without finishing its work. The work then gets another attempt, or a notice that
// there will be none.
func (tx Tx) interrupted(turn Turn) bool {
	return !turn.TookNothing() && (turn.StopReason == event.Failed || turn.StopReason == event.Cancelled && !tx.StoppedByPerson(turn))
}

// adoptMessages turns the automatic messages of an interrupted turn into Work, so that they are retried. It is for messages
// that went straight to the inbox, such as a job's. A schedule's message with no Work is left out: a person ran it by hand, and
// has seen it fail.
func (tx Tx) adoptMessages(turn Turn) {
	for after := turn.InboxFrom; after < turn.InboxTo; after++ {
		m, _ := tx.MessageAfter(after)
		if m.WorkNo != 0 || !m.Origin.Automatic() || m.Origin == Schedule {
			continue
		}
		w := Work{Key: m.RequestID, Origin: m.Origin, Source: m.Source, Text: m.Text, Files: m.Files, ReplyTo: m.ReplyTo, Mode: m.Mode}
		if w.Key == "" {
			w.Key = fmt.Sprintf("%s:%s:message-%d", m.Origin, m.Source, m.InboxNo)
		}
		tx.Accept(&w)
		w.State, w.StartedAt = WorkRunning, m.At
		tx.Advance(w)
		tx.Exec("UPDATE message SET workNo = ?, requestId = ? WHERE inboxNo = ?", w.WorkNo, w.Key, m.InboxNo)
	}
}

// AttemptOf sums up a turn that has ended.
func (tx Tx) AttemptOf(turn Turn) Attempt {
	a := Attempt{TurnNo: turn.TurnNo, At: turn.StartedAt, StopReason: turn.StopReason, Error: turn.Error, Cost: turn.TreeMicros, Acted: turn.Usage.Output > 0}
	if turn.StopReason.Concluded() {
		return a
	}
	// Calls have no index, but those of a turn that has just ended are the last.
	for row := range tx.Rows("SELECT turnNo, runId, tool, substr(args, 1, 1000), outcome, exit FROM call ORDER BY id DESC") {
		var turnNo int64
		var runID, tool, args, outcome string
		var exit int64
		if !row.Scan(&turnNo, &runID, &tool, &args, col(&outcome), col(&exit)) || turnNo < turn.TurnNo {
			break
		}
		if runID != turn.TurnID {
			continue
		}
		if a.Acted = true; len(a.Calls) == toldCalls {
			a.MoreCalls++
			continue
		}
		if outcome == "" {
			outcome = "cut short, and may have taken effect"
		} else if exit != 0 {
			outcome += fmt.Sprint(", exit ", exit)
		}
		a.Calls = append(a.Calls, fmt.Sprintf("%s %s: %s", tool, plain.Line(args, 200), outcome))
	}
	slices.Reverse(a.Calls)
	return a
}
