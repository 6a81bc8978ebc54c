package broker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// A model is retried less often if there is a fallback left to try.
	retriesAlone, retriesBeforeFallback = 5, 2
	// paidRetries is how often a request is repeated when it was charged for but its reply did not arrive.
	paidRetries = 2

	firstBackoff = 500 * time.Millisecond
	longestWait  = time.Minute
)

// call is one ModelCall: as many requests as it takes to get a reply.
type call struct {
	*run
	protocol.ModelCall
	charges []protocol.Charge
	// asking is the model that is being asked. lowered is the output limit that is left for this prompt after that model's
	// refusals.
	asking  string
	lowered int64
	// window is the context window of the model that has replied.
	window      int64
	unexplained bool
	// since is when the call first entered the queue. waitedMs is how long an item has waited there in all.
	since    time.Time
	waitedMs int64
	// wall is the timer that ends the call of an Item at its Deadline.
	wall *time.Timer
}

func errCancelled() *fault.Error {
	return fault.New(fault.Cancelled, "the model call was cancelled")
}

func (c *call) make(ctx context.Context) protocol.ModelResult {
	if c.Item != "" && c.Deadline > 0 {
		var stop context.CancelCauseFunc
		ctx, stop = context.WithCancelCause(ctx)
		defer stop(nil)
		c.wall = time.AfterFunc(time.Until(time.UnixMilli(c.Deadline)), func() { stop(errTimeLimit()) })
		defer c.wall.Stop()
	}
	reply, err := c.askEach(ctx)
	if err == nil {
		return protocol.ModelResult{Model: c.asking, Reply: reply.Message, Stop: reply.Stop, Charges: c.charges, Window: c.window, WaitedMs: c.waitedMs}
	}
	if cause := context.Cause(ctx); fault.Is(cause, fault.HardLimit) {
		err = cause
	} else if cause != nil {
		err = errCancelled()
	}
	return protocol.ModelResult{Model: c.asking, Failure: fault.From(err, fault.Internal), Charges: c.charges, Unexplained: c.unexplained, WaitedMs: c.waitedMs}
}

// askEach tries the models in order, until one is neither down nor out of quota.
func (c *call) askEach(ctx context.Context) (reply llm.Reply, err error) {
	line, err := c.line(c.Model)
	if err != nil {
		return reply, err
	}
	passed := c.fallBack(ctx, line, func(m *model, last bool) error {
		retries := retriesBeforeFallback
		if last {
			retries = retriesAlone
		}
		c.asking, c.lowered = m.Model, 0
		c.talk.chooseCache(m, c.Ceilings.Run)
		if reply, err = c.askInFull(ctx, m, retries); err == nil {
			m.askWindow(ctx) // the call may have had to lower the window
			c.window = m.Price.Window
			c.broker.outages.end(m.Route)
		}
		return err
	})
	if err == nil {
		return reply, nil
	}
	final := *fault.From(err, fault.Internal)
	for _, why := range passed {
		final.Message += fmt.Sprintf(" (before that, %s)", why)
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		final.Next, c.unexplained = line[len(passed)].advice(failure), failure.Unexplained && c.Aside == ""
		if c.spec.Batch && ctx.Err() == nil {
			final.Type = c.broker.outages.typeForItem(line[len(passed)].Route, failure, true)
		}
	}
	return reply, &final
}

// advice is the next step after a model's last failure.
func (m *model) advice(failure *llm.Error) string {
	switch {
	case failure.Fault.Type == fault.AuthInvalid && m.KeyPlace != "":
		return failure.Fault.Next + ": " + m.KeyPlace
	case failure.RetryAfter > 0:
		return "try again after " + time.Now().Add(failure.RetryAfter).Format("2006-01-02 15:04:05 MST")
	case failure.Cap != nil && failure.Fault.Type == fault.ProviderError, failure.Fault.Type == fault.ContextOverflow:
		return "send less, or state the model's limits: spore provider price " + m.Model + " --window N --max-output N"
	}
	return failure.Fault.Next
}

// askInFull asks one model. If the reply was cut short because the call got only a share of the money, it asks again with all of
// the money.
func (c *call) askInFull(ctx context.Context, m *model, retries int) (llm.Reply, error) {
	reply, grant, err := c.askAdapting(ctx, m, retries, 0)
	for err == nil && grant.cutShort(&reply) && grant.maxOutput < grant.mostOutput {
		truncated := reply
		reply, grant, err = c.askAdapting(ctx, m, retries, grant.maxOutput)
		if fault.Is(err, fault.ProviderError) || fault.Is(err, fault.ContextOverflow) {
			return truncated, nil // only the output limit has changed, so that is what the provider refused
		}
	}
	return reply, err
}

// askAdapting retries with a changed request for as long as each refusal says what to change: a lower output limit, or a parameter
// to leave out.
func (c *call) askAdapting(ctx context.Context, m *model, retries int, cutAt int64) (llm.Reply, *grant, error) {
	before, tried, modest := m.Refused, map[string]bool{}, false
	for lowerings := 0; ; {
		reply, grant, err := c.askRetrying(ctx, m, retries, cutAt)
		failure, failed := errors.AsType[*llm.Error](err)
		switch {
		case err == nil:
			if reply.RefusedFile != "" {
				m.Refused = llm.Refusing(m.Refused, reply.RefusedFile)
			}
			c.broker.refusals.remember(m.Route, before)
			c.tell(reply.Omitted)
			return reply, grant, nil
		case !failed:
			return reply, grant, err
		case failure.Param != "" && !tried[failure.Param]:
			tried[failure.Param], m.Refused = true, llm.Refusing(m.Refused, failure.Param)
			c.talk.view(m).Reroute(m.Route)
			c.announce(m, "it does not take "+failure.Param, 0)
		case failure.Cap != nil:
			room := failure.Cap.Room
			if lowerings++; lowerings > 1 || room >= grant.maxOutput { // the provider's figures were wrong, so halve the limit instead
				room = min(room, grant.maxOutput/2)
			}
			if room < minimalOutput || room <= cutAt {
				return reply, grant, err
			}
			c.lowered = room
			m.learnLimits(failure.Cap, room)
			c.announce(m, fmt.Sprintf("it has no room for a reply of %d tokens", grant.maxOutput), 0)
		case failure.Unexplained && c.guessedCap(m) && grant.maxOutput > modestOutput:
			m.triedModestCap, m.Price.MaxOutput, modest = true, modestOutput, true
			c.announce(m, failure.Fault.Message, 0)
		default:
			if modest { // the output limit was not the cause
				m.Price.MaxOutput = 0
			}
			return reply, grant, err
		}
	}
}

// guessedCap reports whether the output limit is a guess that the server has not accepted yet. Such a limit may be the cause of an
// unexplained refusal.
func (c *call) guessedCap(m *model) bool {
	return m.Price.MaxOutput == 0 && !m.triedModestCap && c.talk.views[m].counted == 0
}

// askRetrying retries after a temporary failure. cutAt, if set, is the output limit that truncated the last reply.
func (c *call) askRetrying(ctx context.Context, m *model, retries int, cutAt int64) (llm.Reply, *grant, error) {
	hasFallback := retries < retriesAlone
	for failures, refusals, charged := 0, 0, len(c.charges); ; {
		m.askWindow(ctx)
		f := c.forecast(m, cutAt)
		f.retried = refusals > 0
		grant, err := c.queue(ctx, f, hasFallback)
		if err != nil {
			return llm.Reply{}, nil, err
		}
		if cutAt > 0 && failures+refusals == 0 {
			c.announce(m, fmt.Sprintf("the reply was cut short at %d tokens", cutAt), 0)
		}
		reply, err := c.ask(ctx, m, grant)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok || !failure.Retryable || len(c.charges)-charged > paidRetries || ctx.Err() != nil {
			return reply, grant, err
		}
		if isThrottle(failure) { // the rate limiter does the waiting, and no retry is used up
			impatient := hasFallback && (refusals == retries || failure.RetryAfter > beforeFallback) || c.tooLate(failure.RetryAfter)
			if refusals++; refusals > mostRefusals || impatient && !c.spec.Batch {
				return reply, grant, err
			}
			c.announce(m, failure.Fault.Message, failure.RetryAfter)
			continue
		}
		wait := failure.RetryAfter
		if wait <= 0 {
			wait = firstBackoff << failures
			wait -= rand.N(wait / 4)
		}
		if failures++; failures > retries || wait > longestWait || c.tooLate(wait) {
			return reply, grant, err
		}
		c.announce(m, failure.Fault.Message, wait)
		if err := sleep(ctx, wait); err != nil {
			return reply, grant, err
		}
	}
}

func (c *call) tooLate(wait time.Duration) bool {
	return c.Deadline > 0 && time.Now().Add(wait).UnixMilli() >= c.Deadline
}

// forecast sizes the next request. After a truncation, only an output limit well above the last is worth paying for.
func (c *call) forecast(m *model, cutAt int64) forecast {
	f := forecast{model: m.Model, rate: m.rate, price: m.Price, input: c.talk.expect(m, c.Aside)}
	f.mostOutput = m.room(f.input.Prompt())
	if c.lowered > 0 {
		f.mostOutput = min(f.mostOutput, c.lowered)
	}
	f.leastOutput = min(f.mostOutput, max(minimalOutput, 2*cutAt))
	if f.sharedOutput = sharedOutput; cutAt > 0 {
		f.sharedOutput = f.mostOutput
	}
	if script, ok := c.talk.view(m).provider.(*scripted); ok {
		f.fixed = script.cost(&c.ModelCall)
	}
	return f
}

// cutShort reports whether a reply ran into our output limit, and not into some other limit.
func (g *grant) cutShort(reply *llm.Reply) bool {
	written := reply.Usage.Output + reply.Usage.Thinking
	return reply.Stop == message.Truncated && (!reply.UsageFinal || written >= g.maxOutput*9/10)
}

// ask makes one request, and charges for it.
func (c *call) ask(ctx context.Context, m *model, grant *grant) (llm.Reply, error) {
	reply, err := c.talk.view(m).ask(ctx, &c.ModelCall, grant, func(delta message.Delta) {
		if c.Aside == "" && c.Item == "" {
			_ = c.conn.Notify(protocol.BrokerDelta, delta) // a closed connection cancels the call
		}
	})
	if err == nil && reply.UsageFinal {
		err = c.talk.checkWhole(m, reply.Usage.Prompt(), c.Aside != "")
	}
	if c.Aside == "" && !fault.Is(err, fault.ContextOverflow) {
		c.talk.learn(m, &reply, grant.began)
	}
	grant.failed(err)
	charge, unsettled := grant.settle(&reply)
	if reply.Accepted {
		c.charges = append(c.charges, charge)
	}
	if unsettled != nil {
		return reply, unsettled
	}
	return reply, err
}

func (r *run) announce(m *model, why string, wait time.Duration) {
	_ = r.conn.Notify(protocol.BrokerRetry, protocol.Retry{Model: m.Model, Why: why, WaitMs: wait.Milliseconds()})
}

func sleep(ctx context.Context, wait time.Duration) error {
	if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
