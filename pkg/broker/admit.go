package broker

import (
	"context"
	"sort"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/ledger/ratelimit"
)

// assumedTokenRate is the tokens a second that a call is charged for if it ends before its usage arrives. It is faster than hosted
// models reason, since all of that reasoning may have been hidden.
const assumedTokenRate = 200

// forecast is what one request to a provider is expected to take, whoever wrote the request.
type forecast struct {
	model string
	price price.Model
	input message.Usage
	// leastOutput and mostOutput are the range of the output limit, in tokens. If calls compete for money, sharedOutput is enough.
	leastOutput, sharedOutput, mostOutput int64
	// fixed, if set, is the cost whatever the usage.
	fixed *money.Micros
	// rate names the provider's rate limit, if the request waits for one. since and until become the fields of a ledger.Claim.
	rate         string
	since, until time.Time
	// retried is true if the runner has already been told of this wait, as a retry.
	retried bool
}

func (f *forecast) cost(output int64) money.Micros {
	if f.fixed != nil {
		return *f.fixed
	}
	return f.price.Cost(f.input.Plus(message.Usage{Output: output}))
}

// grant is the permission to send one request, with an output limit of maxOutput. It holds money in the ledger until settle is
// called.
type grant struct {
	forecast
	maxOutput int64
	began     time.Time
	hold      *ledger.Hold
}

// spending returns the run's account in the ledger. Each item of a batch gets a new one.
func (r *run) spending() *ledger.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.account == nil || r.account.ID != r.spec.ID {
		r.account = &ledger.Run{ID: r.spec.ID}
	}
	return r.account
}

// admit reserves a request's cost for the run. It may wait behind other calls.
func (r *run) admit(ctx context.Context, f forecast, ceilings protocol.Ceilings) (*grant, error) {
	book, err := r.broker.ledger()
	if err != nil {
		return nil, err
	}
	var delayed func(time.Duration)
	if !r.spec.Batch && !f.retried {
		delayed = func(wait time.Duration) {
			_ = r.conn.Notify(protocol.BrokerThrottled, protocol.Throttled{Model: f.model, WaitMs: wait.Milliseconds()})
		}
	}
	hold, err := book.Reserve(ctx, ledger.Claim{
		Run: r.spending(), Tree: r.spec.Tree, Budget: r.spec.Budget, Model: f.model, Unpriced: f.price.Unpriced,
		Least: f.cost(f.leastOutput), Share: f.cost(max(f.leastOutput, f.sharedOutput)), Most: f.cost(f.mostOutput),
		PerSecond: f.cost(assumedTokenRate) - f.cost(0), Ceilings: ceilings,
		Rate: f.rate, Since: f.since, Until: f.until, Delayed: delayed, Call: ratelimit.Call{
			Load:      ratelimit.Load{Calls: 1, Tokens: float64(f.input.Prompt()), Uncached: float64(f.input.Prompt() - f.input.CacheRead)},
			MaxOutput: float64(f.mostOutput), Batch: r.spec.Batch,
		},
	})
	if fault.Is(err, fault.RateLimit) {
		return nil, &llm.Error{Fault: fault.From(err, fault.RateLimit), TryOther: true}
	}
	if err != nil {
		return nil, err
	}
	affordable := sort.Search(int(f.mostOutput), func(output int) bool { return f.cost(int64(output)+1) > hold.Amount })
	return &grant{forecast: f, maxOutput: int64(affordable), began: time.Now(), hold: hold}, nil
}

// settle charges for the request, and frees the rest of the reserved money. A request that the provider did not accept costs
// nothing. If the provider has not reported the full usage, settle charges the expected input, and the output that was received or
// that there was time to write.
func (g *grant) settle(reply *llm.Reply) (protocol.Charge, error) {
	charge := protocol.Charge{Model: g.model, ElapsedMs: time.Since(g.began).Milliseconds()}
	if !reply.Accepted {
		return charge, g.hold.Settle(charge)
	}
	charge.Usage, charge.Estimated = reply.Usage, !reply.UsageFinal
	if charge.Estimated {
		if charge.Usage.Prompt() == 0 {
			charge.Usage = charge.Usage.Plus(g.input)
		}
		seen := message.Tokens(reply.Message.Text) + message.Tokens(reply.Message.Thinking) + reply.ArgTokens
		if len(reply.Message.Calls) > 0 {
			seen = max(seen, reply.Message.Tokens())
		}
		charge.Usage.Output = max(charge.Usage.Output, min(seen, g.maxOutput)-charge.Usage.Thinking)
		if reply.Stop == message.Truncated {
			charge.Usage.Output = max(charge.Usage.Output, g.maxOutput-charge.Usage.Thinking)
		}
		if reply.Stop == "" {
			charge.Usage.Thinking = max(charge.Usage.Thinking, min(charge.ElapsedMs*assumedTokenRate/1000, g.maxOutput)-charge.Usage.Output)
		}
	}
	if reply.Billed != nil {
		charge.Cost = *reply.Billed
	} else {
		charge.Cost, charge.Unpriced = g.price.Cost(charge.Usage), g.price.Unpriced
	}
	return charge, g.hold.Settle(charge)
}
