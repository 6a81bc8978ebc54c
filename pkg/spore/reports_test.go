package spore_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

func TestListNamesEveryState(t *testing.T) {
	b := newRecordBench(t)
	for state, reason := range map[string]event.StopReason{
		"idle": event.Quiet, "waiting": event.Question, "wrapped": event.Progress.Soft(), "halted": event.Spend.Hard(),
		"cancelled": event.Cancelled, "failed": event.Failed, "crashed": "", "running": "",
	} {
		b.turn(b.define(state), 0, reason)
	}
	b.defineBroken("broken")
	// A runner that is only tidying up does not make its spore look busy.
	for _, name := range []string{"running", "idle"} {
		lock, err := b.open(name).Workspace.TryLock()
		b.must(err)
		defer lock.Release()
	}
	for range 2 { // the second time, from the cached summaries
		statuses, err := b.List(spore.ListOptions{})
		b.must(err)
		b.equal(len(statuses), 9)
		for _, status := range statuses {
			b.equal(status.State, status.Name)
		}
	}
}

// charged commits a turn for each instant, with one charge.
func (b recordBench) charged(rec *record.Record, charge protocol.Charge, instants ...string) {
	for _, instant := range instants {
		at, err := time.Parse(time.RFC3339, instant)
		b.must(err)
		b.must(rec.Write(func(tx record.Tx) {
			tx.Now = at.UTC()
			turn := beginTestTurn(tx)
			tx.Charge(turn.Run(), charge)
			tx.EndTurn(turn.TurnNo, record.Ending{StopReason: event.Answer})
		}))
	}
}

func (b recordBench) days(period spore.Period) string {
	report, err := b.Usage("", period)
	if err != nil {
		return string(fault.From(err, fault.Internal).Type)
	}
	var days []string
	for _, day := range report.By[spore.ByDay] {
		days = append(days, fmt.Sprintf("%s=%d", day.Key[5:], day.CostMicros))
	}
	return strings.Join(days, " ")
}

func TestUsageDaysAreLocal(t *testing.T) {
	b := newRecordBench(t)
	rec, one := b.define("a"), protocol.Charge{Model: "x/y", Cost: 1}
	// Havana's clocks skip the midnight of 8 March 2026, and pass that of 1 November twice.
	b.charged(rec, one, "2026-03-07T23:30:00-05:00", "2026-03-08T01:00:00-04:00", "2026-03-08T23:59:59.999-04:00", "2026-03-09T00:00:00-04:00",
		"2026-10-31T23:59:59-04:00", "2026-11-01T00:30:00-04:00", "2026-11-01T00:30:00-05:00")
	const havana = "America/Havana"
	for period, want := range map[spore.Period]string{
		{Days: 1, Until: "2026-03-07", Zone: havana}:             "03-07=1",
		{Days: 1, Until: "2026-03-08", Zone: havana}:             "03-08=2",
		{Since: "2026-3-7", Until: "2026-03-10", Zone: havana}:   "03-07=1 03-08=2 03-09=1 03-10=0",
		{Since: "2026-03-07", Until: "2026-03-09", Zone: "UTC"}:  "03-07=0 03-08=2 03-09=2",
		{Days: 1, Until: "2026-10-31", Zone: havana}:             "10-31=1",
		{Days: 1, Until: "2026-11-01", Zone: havana}:             "11-01=2",
		{Since: "2026-03-09", Until: "2026-03-08", Zone: havana}: "BAD_USAGE",
		{Since: "2026-02-30"}:                                    "BAD_USAGE",
		{Since: "0001-01-01"}:                                    "BAD_USAGE",
		{Since: "2026-03-01", Days: 2}:                           "BAD_USAGE",
		{Zone: "Mars/Olympus"}:                                   "BAD_USAGE",
	} {
		b.equal(b.days(period), want)
	}
}

func TestUsageKeepsUncertainMoneyApart(t *testing.T) {
	b := newRecordBench(t)
	now := time.Now().Format(time.RFC3339)
	a, other := b.define("a"), b.define("other")
	b.charged(a, protocol.Charge{Model: "x/known", Cost: 100, Usage: message.Usage{Input: 7}}, now, now)
	b.charged(a, protocol.Charge{Model: "x/known", Cost: 20, Estimated: true}, now)
	b.charged(other, protocol.Charge{Model: "x/new", Cost: 3, Unpriced: true}, now)
	b.turn(other, 0, event.Failed)
	b.defineBroken("bad")

	report, err := b.Usage("", spore.Period{})
	b.must(err)
	total := report.Total
	b.equal([]any{total.Turns, total.Calls, total.Tokens.Input, total.UnpricedCalls}, "[5 4 14 1]")
	b.equal([]money.Micros{total.CostMicros, total.EstimatedMicros, total.UnpricedMicros}, []money.Micros{200, 20, 3})
	b.equal(report.Unreadable["bad"].Type, "DATABASE_UNREADABLE")
	for _, axis := range spore.Axes() {
		var sum spore.Spend
		for _, group := range report.By[axis] {
			sum.Turns += group.Turns
			sum.CostMicros += group.CostMicros
		}
		b.equal([]any{axis, sum.Turns, sum.CostMicros}, []any{axis, total.Turns, total.CostMicros})
	}
	report, err = b.Usage("other", spore.Period{})
	b.must(err)
	b.equal([]any{report.Total.Turns, report.Total.CostMicros}, "[2 $0.00]")
}
