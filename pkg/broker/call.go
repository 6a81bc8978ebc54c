package broker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// A model is retried less while another is left to try.
	retriesAlone, retriesBeforeFallback = 5, 2

	firstBackoff = 500 * time.Millisecond
	longestWait  = time.Minute
	// rest is how long a model that was down stays last in line, so that each round does not wait for it anew.
	rest = 5 * time.Minute
)

// call is one ModelCall: as many requests as it takes to get a reply.
type call struct {
	*run
	protocol.ModelCall
	charges []protocol.Charge
	// asking is the model whose turn it is, and lowered the cap that its refusals have left for this prompt.
	asking  string
	lowered int64
	// window is that of the model that has replied.
	window int64
}

func errCancelled() *fault.Error {
	return fault.New(protocol.Cancelled, "the model call was cancelled")
}

func (c *call) make(ctx context.Context) protocol.ModelResult {
	reply, err := c.askEach(ctx)
	if err == nil {
		return protocol.ModelResult{Model: c.asking, Reply: reply.Message, Stop: reply.Stop, Charges: c.charges, Window: c.window}
	}
	if ctx.Err() != nil {
		err = errCancelled()
	}
	return protocol.ModelResult{Model: c.asking, Failure: fault.From(err, fault.Internal), Charges: c.charges}
}

// askEach goes down the line of models until one is neither down nor out of quota.
func (c *call) askEach(ctx context.Context) (reply llm.Reply, err error) {
	line, err := c.line(c.Model)
	if err != nil {
		return reply, err
	}
	var earlier string
	for i, m := range line {
		last, retries := i == len(line)-1, retriesBeforeFallback
		if last {
			retries = retriesAlone
		}
		c.asking, c.lowered = m.Model, 0
		if reply, err = c.askInFull(ctx, m, retries); err == nil {
			m.downUntil, c.window = time.Time{}, m.Price.Window
			break
		}
		failure, ok := errors.AsType[*llm.Error](err)
		if last || !ok || !failure.TryOther || ctx.Err() != nil {
			final := *fault.From(err, fault.Internal)
			final.Message += earlier
			if ok {
				final.Next = m.advice(failure)
			}
			return reply, &final
		}
		m.downUntil = time.Now().Add(max(rest, failure.RetryAfter))
		earlier += fmt.Sprintf(" (before that, %s)", failure.Fault.Message)
		c.announce(line[i+1], failure.Fault.Message, 0)
	}
	return reply, nil
}

// advice is the next step after a model's last failure.
func (m *model) advice(failure *llm.Error) string {
	switch {
	case failure.RetryAfter > 0:
		return "try again after " + time.Now().Add(failure.RetryAfter).Format("2006-01-02 15:04:05 MST")
	case failure.Cap != nil, failure.Fault.Type == protocol.ContextOverflow:
		return "send less, or state the model's limits: spore provider price " + m.Model + " --window N --max-output N"
	}
	return failure.Fault.Next
}

// line orders the models to try.
func (r *run) line(first string) ([]*model, error) {
	var up, resting []*model
	for _, name := range slices.Concat([]string{first}, r.spec.Fallback) {
		switch m, err := r.model(name); {
		case err != nil:
			return nil, err
		case slices.Contains(up, m) || slices.Contains(resting, m):
		case time.Now().Before(m.downUntil):
			resting = append(resting, m)
		default:
			up = append(up, m)
		}
	}
	return append(up, resting...), nil
}

// askInFull asks one model, and again with a higher cap while ours cuts the reply short.
func (c *call) askInFull(ctx context.Context, m *model, retries int) (llm.Reply, error) {
	reply, grant, err := c.askWithinCap(ctx, m, retries, 0)
	for err == nil && grant.cutShort(&reply) {
		truncated, cutAt := reply, grant.maxOutput
		m.output = max(m.output, cutAt*outputGrowth)
		if c.forecast(m, cutAt).mostOutput <= cutAt {
			break
		}
		reply, grant, err = c.askWithinCap(ctx, m, retries, cutAt)
		if fault.Is(err, protocol.ProviderError) || fault.Is(err, protocol.ContextOverflow) {
			m.output = cutAt // only the cap has changed, so that is what the provider refused
			return truncated, nil
		}
	}
	return reply, err
}

// askWithinCap asks again with a lower cap while that is what the provider refuses.
func (c *call) askWithinCap(ctx context.Context, m *model, retries int, cutAt int64) (llm.Reply, *grant, error) {
	for refusals := 0; ; refusals++ {
		reply, grant, err := c.askPatiently(ctx, m, retries, cutAt)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok || failure.Cap == nil {
			return reply, grant, err
		}
		room := failure.Cap.Room
		if refusals > 0 || room >= grant.maxOutput { // its figures have misled us
			room = min(room, grant.maxOutput/2)
		}
		if room < minimalOutput || room <= cutAt {
			return reply, grant, err
		}
		c.lowered = room
		m.learnLimits(failure.Cap, room)
		c.announce(m, fmt.Sprintf("it has no room for a reply of %d tokens", grant.maxOutput), 0)
	}
}

// askPatiently asks again after a passing failure. cutAt, if set, is the cap that truncated the last reply.
func (c *call) askPatiently(ctx context.Context, m *model, retries int, cutAt int64) (llm.Reply, *grant, error) {
	for failures := 0; ; failures++ {
		grant, err := c.admit(ctx, c.forecast(m, cutAt), c.Ceilings)
		if err != nil {
			return llm.Reply{}, nil, err
		}
		if cutAt > 0 && failures == 0 {
			c.announce(m, fmt.Sprintf("the reply was cut short at %d tokens", cutAt), 0)
		}
		reply, err := c.ask(ctx, m, grant)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok || !failure.Retryable || failures == retries || ctx.Err() != nil {
			return reply, grant, err
		}
		wait := failure.RetryAfter
		if wait <= 0 {
			wait = firstBackoff << failures
			wait -= rand.N(wait / 4)
		}
		if wait > longestWait || c.Deadline > 0 && time.Now().Add(wait).UnixMilli() >= c.Deadline {
			return reply, grant, err
		}
		c.announce(m, failure.Fault.Message, wait)
		if err := sleep(ctx, wait); err != nil {
			return reply, grant, err
		}
	}
}

// forecast sizes the next request. After a truncation, only a cap well above the last is worth paying for.
func (c *call) forecast(m *model, cutAt int64) forecast {
	f := forecast{model: m.Model, price: m.Price, input: c.talk.expect(m, c.Aside)}
	f.mostOutput = min(m.output, m.room(f.input.Prompt()))
	if c.lowered > 0 {
		f.mostOutput = min(f.mostOutput, c.lowered)
	}
	f.leastOutput = min(f.mostOutput, max(minimalOutput, 2*cutAt))
	if script, ok := c.talk.view(m).provider.(*scripted); ok {
		f.fixed = script.cost(&c.ModelCall)
	}
	return f
}

// cutShort tells a reply that ran into our cap from one that ran into some other limit.
func (g *grant) cutShort(reply *llm.Reply) bool {
	written := reply.Usage.Output + reply.Usage.Thinking
	return reply.Stop == message.Truncated && (!reply.UsageFinal || written >= g.maxOutput*9/10)
}

// ask makes one request, and settles it.
func (c *call) ask(ctx context.Context, m *model, grant *grant) (llm.Reply, error) {
	reply, err := c.talk.view(m).ask(ctx, &c.ModelCall, grant, func(delta message.Delta) {
		if c.Aside == "" {
			_ = c.conn.Notify(protocol.BrokerDelta, delta) // a closed connection cancels the call
		}
	})
	if c.Aside == "" {
		c.talk.learn(m, &reply, grant.began)
	}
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
