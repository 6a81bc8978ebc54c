package record

import (
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// workPatience is how long work may fail or wait before it needs a person's attention.
const workPatience = time.Hour

// Trouble says why a piece of the named spore's work needs a person, or is nil.
func (w Work) Trouble(spore string, now time.Time) *fault.Error {
	long := now.Sub(w.At) > workPatience
	switch {
	case w.State == WorkGivenUp:
		return fault.New(fault.WorkGivenUp, "%s was given up: %s", w.Title(), w.Detail).Fix("`spore work retry %s %d` runs it again", spore, w.WorkNo)
	case w.State == WorkRetrying && w.Error != fault.Cancelled && (long || protocol.Fatal(w.Error)):
		return fault.New(fault.WorkFailing, "%s has failed %s (%s): %s", w.Title(), short.Plural(int64(len(w.Attempts)), "time"), w.Error, w.Detail).
			Fix("ticks keep trying, and `spore work retry %s %d` tries now", spore, w.WorkNo)
	case long && w.Detail != "" && (w.State == WorkRunning || w.State == WorkWaiting && w.Error != fault.Busy):
		return fault.New(fault.WorkOverdue, "%s cannot start: %s", w.Title(), w.Detail).Hint("it will start once that is fixed")
	}
	return nil
}
