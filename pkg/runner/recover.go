package runner

import (
	"context"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/runner/lentdirs"
)

// recoverTurn ends the turn that a dead runner left open, if there is one. The caller holds the lock.
func recoverTurn(rec *record.Record, settings *config.Config) error {
	recovering, done := context.WithCancel(context.Background())
	defer done()
	go rec.Workspace.Heartbeat(recovering)
	// The dead turn may have run with --unsafe. If this fails, the next turn tries again, and says why.
	_ = lentdirs.Salvage(context.Background(), rec, settings.StateDir, true)
	var turn record.Turn
	err := rec.Write(func(tx record.Tx) {
		if turn = tx.LastTurn(); !turn.Open() {
			return
		}
		ending := record.Ending{
			StopReason: event.Failed, Error: fault.Crashed,
			Detail: "the runner died before it could record an end: it was killed, the disk filled or the machine stopped; send again to go on",
		}
		closeCells(tx, ending)
		reconcile(tx, settings, turn.TurnNo)
		closeCalls(tx, turn.Run())
		if !turn.TookNothing() {
			for _, control := range tx.Controls(turn) {
				if control.Kind == record.Stop {
					ending.StopReason, ending.Error, ending.Detail = event.Cancelled, "", ""
				}
			}
			noteEnding(tx, turn.Run(), ending)
		}
		tx.EndTurn(turn.TurnNo, ending)
	})
	if err == nil && turn.Open() {
		startTracer(rec.Workspace, settings, turn.TurnNo)
	}
	return err
}

// reconcile adds to a turn what the ledger charged for calls that never reported back.
func reconcile(tx record.Tx, settings *config.Config, turnNo int64) {
	book, err := ledger.Open(ledger.At(settings.StateDir, settings.Ledger), nil)
	if err != nil {
		return
	}
	defer book.Close()
	turn := tx.Turn(turnNo)
	patience, giveUp := context.WithTimeout(context.Background(), brokerGrace)
	defer giveUp()
	if total, err := book.Tree(patience, turn.TurnID); err == nil && total > turn.TreeMicros {
		tx.Charge(turn.Run(), protocol.Charge{Model: turn.Model, Cost: total - turn.TreeMicros, Estimated: true})
	}
}

// closeCalls adds a result for each call that has none. No provider accepts a conversation with an unanswered call.
func closeCalls(tx record.Tx, run record.Run) {
	calls, answered, round := tx.Unanswered(run.CellNo)
	for i, call := range calls {
		text := interrupted
		if tx.NeverRan(run, round, answered+i) {
			text = neverRun
		}
		tx.Say(run, round, record.MessageEntry, message.Message{Role: message.ToolRole, CallID: call.ID, Text: text, Failed: true})
	}
}

// noteEnding tells the next turn how this one ended, where the conversation does not show it.
func noteEnding(tx record.Tx, run record.Run, ending record.Ending) {
	var text string
	switch {
	case ending.StopReason == event.Cancelled:
		text = "The user stopped that turn. Do not resume its work unless you are asked to."
	case ending.StopReason.IsHard():
		text = "That turn was stopped at a hard limit (" + string(ending.StopReason) + ") before it could answer. The next has fresh limits."
	case ending.Error == fault.ContentBlocked:
		omitFiltered(tx, run)
		text = "The provider's content filter refused a turn here, so its messages have left your context. Its tool calls may have run."
	case ending.Error == fault.Terminated:
		text = "That turn was interrupted from outside, as by a shutdown or a logout. Its work is still wanted: check what was done, and go on."
	case ending.StopReason == event.Failed:
		text = "That turn failed (" + string(ending.Error) + ") before it could answer."
	default:
		return
	}
	tx.Say(run, 0, record.NoteEntry, note(text))
}
