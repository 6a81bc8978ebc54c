package record

import (
	"slices"
	"testing"
	"time"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func TestOnlyLikeRequestsOfOneQuarterHourAreAddedUp(t *testing.T) {
	// A day begins at 18:15 UTC in Nepal.
	midnight := time.Date(2031, 3, 1, 18, 15, 0, 0, time.UTC)
	plain := protocol.Charge{Model: "lab/m1", Usage: message.Usage{Input: 10, Output: 1}, Cost: 7}
	estimated, other := plain, plain
	estimated.Estimated, other.Model = true, "lab/m2"
	commit(t, newRecord(t), func(tx Tx) {
		tx.Now = midnight.Add(-time.Second)
		turn := begin(tx, hello)
		tx.Charge(turn.Run(), plain)
		tx.Now = midnight
		for _, charge := range []protocol.Charge{plain, estimated, plain, other, plain} {
			tx.Charge(turn.Run(), charge)
		}
		tx.EndTurn(turn.TurnNo, answered)
		idle := begin(tx, hello)

		sums := func(since, until time.Time) (all [][3]int64) {
			for s := range tx.Spendings(since, until) {
				all = append(all, [3]int64{s.Calls(), s.Usage.Input, int64(s.Cost)})
			}
			return all
		}
		same(t, "the day before", sums(beginning, midnight), [][3]int64{{1, 10, 7}})
		same(t, "the day", sums(midnight, endOfTime), [][3]int64{{3, 30, 21}, {1, 10, 7}, {1, 10, 7}, {0, 0, 0}})
		day := slices.Collect(tx.Spendings(midnight, endOfTime))
		same(t, "the turns", []string{day[0].TurnID, day[3].TurnID}, []string{turn.TurnID, idle.TurnID})
	})
}
