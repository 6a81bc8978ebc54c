package runner

import (
	"strings"
	"testing"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

// recovered recovers twice, since the second time must change nothing.
func recovered(t *testing.T, r *run) (turn record.Turn, said []record.Line) {
	t.Helper()
	for range 2 {
		if err := recoverTurn(r.turn.rec, r.turn.config); err != nil {
			t.Fatal(err)
		}
	}
	write(t, r.turn.rec, func(tx record.Tx) { turn, said = tx.LastTurn(), tx.Lines(0, r.TurnNo) })
	return turn, said
}

func TestRecoveryAnswersOpenCalls(t *testing.T) {
	r := testRun(t)
	say(t, r, asks("done", "open"), answers("done", "fine"))
	turn, said := recovered(t, r)
	if turn.Open() || turn.StopReason != event.Failed || turn.Error != fault.Crashed {
		t.Errorf("the turn is %+v", turn)
	}
	if len(said) != 4 || said[2].CallID != "open" || !said[2].Failed || !strings.Contains(said[3].Text, "That turn failed (CRASHED)") {
		t.Errorf("the conversation is %+v", said)
	}
}

func TestRecoveryHonoursAStop(t *testing.T) {
	r := testRun(t)
	write(t, r.turn.rec, func(tx record.Tx) { tx.Order(record.Control{Kind: record.Stop, TurnNo: r.TurnNo, InboxTo: 1}) })
	turn, said := recovered(t, r)
	if turn.StopReason != event.Cancelled || turn.Error != "" || len(said) != 1 || !strings.Contains(said[0].Text, "The user stopped") {
		t.Errorf("the turn is %+v, and the conversation %+v", turn, said)
	}
}

func TestAStopWithdrawsOnlyTheMessagesThatItFoundWaiting(t *testing.T) {
	r := testRun(t)
	var earlier, later, taken int64
	write(t, r.turn.rec, func(tx record.Tx) {
		earlier = tx.Append(record.Message{Text: "earlier", Origin: record.Person})
		tx.Order(record.Control{Kind: record.Stop, TurnNo: r.TurnNo, InboxTo: earlier})
		later = tx.Append(record.Message{Text: "later", Origin: record.Person})
		r.turn.taken, _ = tx.Inbox()
		r.turn.withdraw(tx, record.Ending{StopReason: event.Cancelled})
		taken, _ = tx.Inbox()
	})
	if taken != earlier {
		t.Errorf("messages up to %d are taken, but the stop came between %d and %d", taken, earlier, later)
	}
}
