package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
)

// The limits count attempts and not time, so that neither a pause nor a jump of the system clock uses them up.
const (
	firstDelay, longestDelay = time.Minute, time.Hour
	// maxAttempts take about three days.
	maxAttempts = 75
	// maxStrikes limits the failed attempts that got a reply from the model, or whose cause was not an outage.
	maxStrikes = 3
)

// isOutage reports whether any other work would have failed in the same way.
func isOutage(failure fault.Type) bool {
	return protocol.Passing(failure) || protocol.Fatal(failure) || slices.Contains([]fault.Type{fault.SpendLimit, fault.BudgetSpent, fault.DiskFull}, failure)
}

// isFinal reports whether another attempt would end in the same way.
func isFinal(a record.Attempt) bool {
	return a.StopReason.IsHard() || slices.Contains([]fault.Type{fault.ContentBlocked, fault.ContextOverflow, fault.ModelRefused, fault.CostLimit}, a.Error)
}

// nextDelay decides what follows a failed attempt, which is the last in attempts. It returns the delay before the next, or the
// reason to give up.
func nextDelay(attempts []record.Attempt, hardCost money.Micros) (delay time.Duration, giveUp string) {
	var spent money.Micros
	var failures, strikes int64
	for _, a := range attempts {
		if spent += a.Cost; a.StopReason == event.Cancelled {
			continue
		}
		if failures++; a.Acted || !isOutage(a.Error) {
			strikes++
		}
	}
	switch last := attempts[len(attempts)-1]; {
	case isFinal(last):
		return 0, "another attempt would end in the same way"
	case spent >= hardCost && spent > 0:
		return 0, fmt.Sprintf("its attempts have cost %s, and one turn may cost %s", short.Money(spent), short.Money(hardCost))
	case last.StopReason == event.Cancelled:
		return 0, ""
	case strikes >= maxStrikes || failures >= maxAttempts:
		return 0, short.Plural(failures, "attempt") + " failed"
	}
	return min(firstDelay<<min(failures-1, 10), longestDelay), ""
}
