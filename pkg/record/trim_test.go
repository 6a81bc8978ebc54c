package record

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func TestAContextTrimsWhatTheModelSeesAndNotTheRecord(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		say := func(run Run, kind EntryKind, text string) int64 {
			return tx.Say(run, 0, kind, message.Message{Role: message.User, Text: text, Native: "+"}).No
		}
		one := begin(tx, hello).Run()
		say(one, MessageEntry, "a")
		say(one, NoteEntry, "note")
		tx.EndTurn(one.TurnNo, answered)
		two := begin(tx, hello).Run()
		b := say(two, MessageEntry, "b")
		say(Run{TurnNo: two.TurnNo, CellNo: 1}, MessageEntry, "a cell's")
		summary := say(two, CompactionEntry, "summary")
		c := say(two, MessageEntry, "c")

		for want, state := range map[string]Context{
			"a+ note+ b+ c+ ": {},
			"a note b c+ ":    {Signed: c},
			"summary+ b+ c+ ": {Summary: summary, First: b},
			"note+ b+ c+ ":    {Omitted: []int64{one.TurnNo}},
			"short c+ ":       {First: b, Signed: c, Standins: map[int64]message.Message{b: {Role: message.User, Text: "short"}}},
		} {
			tx.SetContext(0, state)
			var lines bytes.Buffer
			outline := tx.Replay(0, tx.Context(0), &lines)
			got, replayed := "", json.NewDecoder(&lines)
			for range outline {
				var m message.Message
				tx.Fail(replayed.Decode(&m))
				got += m.Text + m.Native + " "
			}
			same(t, "the context", got, want)
			same(t, "lines beyond the outline", replayed.More(), false)
		}
		same(t, "entries", count(tx, "entry"), 6)
	})
}

func TestPruningTakesOnlyBulk(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		for i := range 3 {
			run := begin(tx, hello).Run()
			tx.Say(run, 0, MessageEntry, message.Message{Role: message.User, Text: "hello"})
			tx.Emit(run, event.Stream{Text: "hel"})
			tx.BeginCall(run, 1, protocol.ToolCall{No: 1})
			tx.Charge(run, protocol.Charge{Model: "m", Cost: 1})
			tx.Exchange(run, protocol.Exchange{Pieces: []protocol.Piece{{Hash: "shared"}, {Hash: strconv.Itoa(i)}}, Chains: []string{"shared"}})
			tx.EndTurn(run.TurnNo, answered)
		}
		last := tx.LastSeq()
		same(t, "pruned", tx.Prune(2), []string{"calls/turn-1", "calls/turn-2", "inbox.d/message-1.txt", "inbox.d/message-2.txt"})
		same(t, "pruned again", tx.Prune(2), nil)
		same(t, "events", int64(count(tx, "event")), last-2)
		for table, rows := range map[string]int{"call": 3, "exchange": 3, "exchanges WHERE request NOTNULL": 1, "piece": 2, "turn": 3, "message": 3, "entry": 3, "charge": 3} {
			same(t, table, count(tx, table), rows)
		}
		tx.Prune(3)
		same(t, "the latest event", tx.LastSeq(), last)
	})
}

func TestPruningTakesThePayloadsOfOldTurnsAndNoneThatIsHeld(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		for name, a := range map[string]Arrival{"old": {Outcome: Delivered, InboxNo: 1}, "new": {Outcome: Delivered, InboxNo: 2}, "filtered": {Outcome: Filtered}, "held": {Outcome: Held, Due: tx.Now}} {
			tx.Arrive(Arrival{Hook: name, Files: []event.File{{Path: name}}})
			a.ArrivalNo = tx.Arrivals(name, 1)[0].ArrivalNo
			tx.Revise(a)
		}
		tx.Now = tx.Now.Add(time.Second)
		for range 2 {
			tx.EndTurn(begin(tx, hello).TurnNo, answered)
		}
		same(t, "pruned", slices.Sorted(slices.Values(tx.Prune(1))), []string{"calls/turn-1", "filtered", "inbox.d/message-1.txt", "old"})
	})
}

func TestStrangersCannotGrowTheRecord(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		tx.Arrive(Arrival{Hook: "h", Key: "k"})
		for i := range keptDrops + 5 {
			refused := Arrival{Hook: "h", Outcome: Refused, Detail: strconv.Itoa(i)}
			tx.Drop(refused)
			tx.Drop(refused)
		}
		same(t, "rows", count(tx, "arrival"), keptDrops+1)
		same(t, "held", tx.CountHeld("h"), 1)
		same(t, "repeats", tx.Arrivals("h", 1)[0].Times, 2)
	})
}
