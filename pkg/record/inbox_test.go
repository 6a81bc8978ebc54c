package record

import (
	"errors"
	"testing"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
)

func TestEachMessageWaitsOrBelongsToOneTurn(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		first := begin(tx, hello)
		second, third := tx.Append(hello), tx.Append(Message{Text: "third", Origin: API, RequestID: "r"})
		tx.Take(first.Run(), second)
		taken, sent := tx.Inbox()
		same(t, "taken and sent", []int64{taken, sent}, []int64{second, third})
		same(t, "owners", []int64{tx.OwnerOf(1), tx.OwnerOf(second), tx.OwnerOf(third)}, []int64{1, 1, 0})
		tx.EndTurn(first.TurnNo, answered)

		waiting, _ := tx.Requested("r")
		next := Turn{TurnID: "next", Confinement: "full"}
		tx.BeginTurn(&next, waiting)
		same(t, "a new turn has taken nothing", tx.LastTurn().TookNothing(), true)
		tx.Take(next.Run(), third)
		same(t, "owners", []int64{tx.OwnerOf(second), tx.OwnerOf(third)}, []int64{1, 2})
		envelope, _ := tx.EnvelopeAfter(second)
		same(t, "the texts", []string{waiting.Text, envelope.Text, envelope.RequestID}, []string{"third", "", "r"})
	})
}

func TestAFailedCommitLeavesNoMessageAndRingsNoBell(t *testing.T) {
	rec := newRecord(t)
	once := Message{Origin: API, RequestID: "r"}
	commit(t, rec, func(tx Tx) { tx.Append(once) })
	stamp := rec.Bell.Stamp()
	if rec.Write(func(tx Tx) { tx.Append(once) }) == nil {
		t.Error("a request id was used twice")
	}
	if rec.Write(func(tx Tx) { tx.Append(hello); tx.Fail(errors.New("no")) }) == nil {
		t.Error("the failure was lost")
	}
	same(t, "the stamp", rec.Bell.Stamp(), stamp)
	commit(t, rec, func(tx Tx) { same(t, "messages", count(tx, "message"), 1) })
}

func TestAnAutomaticMessageWaitsForAFreeSpore(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		same(t, "new", tx.Free(), true)
		turn := begin(tx, hello)
		same(t, "in a turn", tx.Free(), false)
		tx.EndTurn(turn.TurnNo, Ending{StopReason: event.Question})
		same(t, "after a question", tx.Free(), false)
		tx.EndTurn(begin(tx, hello).TurnNo, answered)
		same(t, "after an answer", tx.Free(), true)
		tx.Append(hello)
		same(t, "with a message waiting", tx.Free(), false)
	})
}

func TestWhoMayShareATurn(t *testing.T) {
	for name, c := range map[string]struct {
		first, later  Message
		joins, steers bool
	}{
		"the same person":       {hello, hello, true, true},
		"other terms":           {hello, Message{Origin: Person, Terms: Terms{Unsafe: true}}, false, false},
		"the owner, a schedule": {Message{Origin: Schedule, ReplyTo: "a"}, hello, false, true},
		"the owner, a webhook":  {Message{Origin: Hook, ReplyTo: "a"}, hello, false, false},
		"the owner, a caller":   {Message{Origin: API, ReplyTo: "a"}, hello, false, false},
		"two addresses":         {Message{Origin: API, ReplyTo: "a"}, Message{Origin: API, ReplyTo: "b"}, false, false},
	} {
		same(t, name, []bool{c.later.Joins(c.first), c.later.Steers(c.first)}, []bool{c.joins, c.steers})
	}
}

func TestAReplyAddressHearsOfEachEndButOfARepeatedFailureOnce(t *testing.T) {
	failed := Ending{StopReason: event.Failed, Error: "DOWN"}
	commit(t, newRecord(t), func(tx Tx) {
		for _, end := range []Ending{answered, {StopReason: event.Quiet}, failed, failed, answered, failed} {
			tx.EndTurn(begin(tx, Message{Origin: Schedule, ReplyTo: "https://example.com/"}).TurnNo, end)
		}
		var turns []int64
		for _, owed := range tx.Pending() {
			turns = append(turns, owed.TurnNo)
		}
		same(t, "the turns that are reported", turns, []int64{1, 3, 5, 6})
	})
}

func TestAThirdPartyAgentThatGotAReplyMayHaveActed(t *testing.T) {
	for status, harmless := range map[int]bool{401: true, 200: false} {
		commit(t, newRecord(t), func(tx Tx) {
			turn := begin(tx, Message{Origin: Person, RequestID: "r"})
			tx.Exchange(turn.Run(), protocol.Exchange{Status: status, Chains: []string{"a"}})
			tx.EndTurn(turn.TurnNo, Ending{StopReason: event.Failed})
			sent, _ := tx.Requested("r")
			same(t, "harmless", tx.FailedHarmlessly(sent), harmless)
		})
	}
}
