package dispatch

import (
	"testing"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

func TestHowOftenWorkIsTried(t *testing.T) {
	const hardCost = money.Micros(1000)
	failed := func(failure fault.Type, cost money.Micros) record.Attempt {
		return record.Attempt{StopReason: event.Failed, Error: failure, Cost: cost, Acted: cost > 0}
	}
	const days = 63*time.Minute + 68*time.Hour
	for name, c := range map[string]struct {
		each     record.Attempt
		attempts int
		waits    time.Duration
	}{
		"an outage":             {failed(fault.ProviderUnavailable, 0), 75, days},
		"a revoked key":         {failed(fault.AuthInvalid, 0), 75, days},
		"an empty balance":      {failed(fault.QuotaExhausted, 0), 75, days},
		"an outage in mid-turn": {failed(fault.NetError, 1), 3, 3 * time.Minute},
		"a crash":               {failed(fault.Crashed, 0), 3, 3 * time.Minute},
		"a dear failure":        {failed(fault.NetError, 600), 2, time.Minute},
		"a filter":              {failed(fault.ContentBlocked, 0), 1, 0},
		"a hard limit":          {record.Attempt{StopReason: "hard:rounds"}, 1, 0},
		"pause after pause":     {record.Attempt{StopReason: event.Cancelled, Cost: 10, Acted: true}, 100, 0},
	} {
		var attempts []record.Attempt
		var waits, delay time.Duration
		for why := ""; why == "" && len(attempts) < 1000; waits += delay {
			attempts = append(attempts, c.each)
			delay, why = nextDelay(attempts, hardCost)
		}
		if len(attempts) != c.attempts || waits != c.waits {
			t.Errorf("%s: %d attempts over %v, want %d over %v", name, len(attempts), waits, c.attempts, c.waits)
		}
	}
}
