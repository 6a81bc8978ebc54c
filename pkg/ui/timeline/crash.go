package timeline

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
)

// interrupted is the outcome of a call or a request that never reported back.
const interrupted = "interrupted"

// died reports whether a turn's runner crashed, given the turn's last events. Such a turn was ended later, when the crash
// was found, and lacks the Complete event of its own run.
func died(turn record.Turn, events []event.Event) bool {
	completes := func(e event.Event) bool { return e.Name == event.Complete{}.EventName() && !e.OfCell() }
	return !turn.Open() && len(events) > 0 && !slices.ContainsFunc(events, completes)
}

// cutOff ends the steps that were open at a crash. Times that were recorded later are moved back to the crash.
func cutOff(steps []*Step, at time.Time) {
	Walk(steps, func(step *Step) {
		if step.Open {
			step.End, step.Outcome, step.Failed = at, interrupted, true
		}
		for _, instant := range []*time.Time{&step.Start, &step.End} {
			if instant.After(at) {
				*instant = at
			}
		}
	})
}
