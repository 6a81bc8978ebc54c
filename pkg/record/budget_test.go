package record

import (
	"testing"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
)

func TestACellsCostCountsForTheTreeAndAnEstimateUnsettlesTheTurn(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		own := begin(tx, hello).Run()
		cell := Run{ID: "cell", TurnID: own.TurnID, TurnNo: own.TurnNo}
		cell.CellNo = tx.BeginCell(cell, event.CellStart{Precursor: "p", Model: "m", Dir: "d"}, "")
		tx.Charge(own, protocol.Charge{Model: "m", Cost: 100})
		same(t, "settled", tx.LastTurn().Settled, true)
		tx.Charge(cell, protocol.Charge{Model: "m", Cost: 20, Estimated: true})
		tx.Charge(own, protocol.Charge{Model: "m", Cost: 3})
		turn := tx.LastTurn()
		same(t, "own and tree", []money.Micros{turn.OwnMicros, turn.TreeMicros}, []money.Micros{103, 123})
		same(t, "settled", turn.Settled, false)
		tx.EndTurn(turn.TurnNo, answered)
		tx.Charge(begin(tx, hello).Run(), protocol.Charge{Model: "m", Cost: 1000})
		same(t, "the total", tx.TotalCost(), 1123)

		byPrecursor := map[string]money.Micros{}
		for spent := range tx.Spendings(tx.Now, tx.Now.AddDate(0, 0, 1)) {
			byPrecursor[spent.Precursor] += spent.Cost
		}
		same(t, "spending", byPrecursor, map[string]money.Micros{"": 1103, "p": 20})
		for spent := range tx.Spendings(tx.Now.AddDate(0, 0, -1), tx.Now) {
			t.Errorf("%+v was spent the day before", spent)
		}
	})
}

func TestTheLatestBoundHoldsOnceTheRunnerHasObeyed(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		turn := begin(tx, hello)
		rounds, cost := Bound{event.Rounds, 10, 12}, Bound{event.Cost, 1, 2}
		tx.SetBound(turn.TurnNo, rounds, "start")
		tx.SetBound(turn.TurnNo, cost, "start")
		same(t, "behind at the start", tx.BoundsBehind(turn.TurnNo), false)
		extend := Control{Kind: Extend, TurnNo: turn.TurnNo, InboxTo: turn.InboxTo, Dimension: event.Rounds, Amount: 5}
		tx.Order(extend)
		same(t, "behind after an order", tx.BoundsBehind(turn.TurnNo), true)
		rounds = Bound{event.Rounds, 15, 17}
		tx.SetBound(turn.TurnNo, rounds, "extend")
		same(t, "behind once obeyed", tx.BoundsBehind(turn.TurnNo), false)
		same(t, "the bounds", tx.Bounds(turn.TurnNo), map[event.Dimension]Bound{event.Rounds: rounds, event.Cost: cost})
		tx.Order(extend)
		tx.EndTurn(turn.TurnNo, answered)
		same(t, "behind after its end", tx.BoundsBehind(turn.TurnNo), false)
		same(t, "the next turn's bounds", len(tx.Bounds(begin(tx, hello).TurnNo)), 0)
	})
}

func TestAStopReachesTheMessagesSentBeforeItAndAWrapOnlyItsTurn(t *testing.T) {
	commit(t, newRecord(t), func(tx Tx) {
		kinds := func(turn Turn) (all []ControlKind) {
			for _, c := range tx.Controls(turn) {
				all = append(all, c.Kind)
			}
			return all
		}
		first := begin(tx, hello)
		waiting := tx.Append(hello)
		tx.Order(Control{Kind: Wrap, TurnNo: first.TurnNo, InboxTo: waiting})
		tx.Order(Control{Kind: Stop, InboxTo: waiting})
		same(t, "the running turn", kinds(first), []ControlKind{Wrap, Stop})
		same(t, "the waiting message's", kinds(Turn{TurnNo: 2, InboxFrom: waiting - 1}), []ControlKind{Stop})
		same(t, "a later message's", kinds(Turn{TurnNo: 3, InboxFrom: waiting}), nil)
	})
}
