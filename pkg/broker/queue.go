package broker

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/ledger/ratelimit"
)

const (
	// briefWait is the longest wait that the runner is not told of.
	briefWait = 100 * time.Millisecond
	// beforeFallback is how long a turn waits for one model's rate limit if it has another model to try.
	beforeFallback = 10 * time.Second
	// mostRefusals ends a call that a provider keeps refusing while it takes others.
	mostRefusals = 50
)

// queue admits the call's next request. The wait of a batch's item does not count against its time limit.
func (c *call) queue(ctx context.Context, f forecast, hasFallback bool) (*grant, error) {
	began := time.Now()
	c.since = cmp.Or(c.since, began)
	f.since = c.since
	if !c.spec.Batch {
		if hasFallback {
			f.until = began.Add(beforeFallback)
		}
		if deadline := time.UnixMilli(c.Deadline); c.Deadline > 0 && (f.until.IsZero() || deadline.Before(f.until)) {
			f.until = deadline
		}
		return c.admit(ctx, f, c.Ceilings)
	}
	if c.wall == nil {
		defer c.tellQueued()()
	} else if c.wall.Stop() {
		defer func() { c.wall.Reset(time.Until(time.UnixMilli(c.Deadline))) }()
	}
	grant, err := c.admit(ctx, f, c.Ceilings)
	waited := time.Since(began).Milliseconds()
	if c.waitedMs += waited; c.Deadline > 0 {
		c.Deadline += waited
	}
	return grant, err
}

// tellQueued tells the runner of a wait, once that has lasted for briefWait. Call the result when the wait is over.
func (r *run) tellQueued() (over func()) {
	var told sync.WaitGroup
	told.Add(1)
	timer := time.AfterFunc(briefWait, func() {
		defer told.Done()
		_ = r.conn.Notify(protocol.BrokerQueued, true)
	})
	return func() {
		if !timer.Stop() {
			told.Wait()
			_ = r.conn.Notify(protocol.BrokerQueued, false)
		}
	}
}

func errTimeLimit() error {
	return fault.New(fault.HardLimit, "the model call was stopped at the hard limit on time")
}

// accepted tells the rate limiter of a reply that has begun.
func (g *grant) accepted(header http.Header) {
	g.hold.Hear(ratelimit.Answer{Readings: ratelimit.Read(header)})
}

// failed tells the rate limiter of a failure, if that is a refusal that waiting will fix.
func (g *grant) failed(err error) {
	if failure, ok := errors.AsType[*llm.Error](err); ok && isThrottle(failure) {
		g.hold.Hear(ratelimit.Answer{Readings: ratelimit.Read(failure.Header), Refused: true, RetryAfter: failure.RetryAfter})
	}
}

// outOfQuota reports whether a provider has stopped taking calls for longer than a rate limit would.
func outOfQuota(failure *llm.Error) bool {
	return failure.Fault.Type == fault.RateLimit && failure.RetryAfter > ratelimit.LongestPause || errors.Is(failure, ledger.ErrHopeless)
}

// isThrottle reports whether a failure is a short rate limit, and not a daily quota with a wait of hours.
func isThrottle(failure *llm.Error) bool {
	return failure.Fault.Type == fault.RateLimit && failure.Retryable && failure.RetryAfter <= ratelimit.LongestPause
}
