package timeline

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
)

// interrupted is the outcome of a call or a request that never reported back.
const interrupted = "interrupted"

// lastHeard is when a turn that outlived its runner last recorded anything, or zero for any other turn.
// Its end is one commit, made whenever the crash was found, that lacks the run's own last word.
func lastHeard(tx record.Tx, turn record.Turn, events []event.Event) time.Time {
	found := slices.IndexFunc(events, func(e event.Event) bool { return e.At.Equal(turn.EndedAt) })
	completes := func(e event.Event) bool { return e.Name == event.Complete{}.EventName() && !e.OfCell() }
	if found < 0 || events[len(events)-1].Seq != turn.LastSeq || slices.ContainsFunc(events, completes) {
		return time.Time{}
	}
	// Heartbeats and streamed text count too.
	return tx.Events(max(events[found].Seq-1, turn.FirstSeq)-1, 1)[0].At
}

// cutOff ends all that was under way at a crash, and moves back to it what was recorded afterwards.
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
