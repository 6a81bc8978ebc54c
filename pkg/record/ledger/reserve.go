package ledger

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/ledger/ratelimit"
)

// Run is what one agent has spent. A run ends with its process, so it is counted in memory.
type Run struct {
	ID          string
	spent, held money.Micros
	calls       int64
}

func (r *Run) carry(amount money.Micros, calls int64) { r.held, r.calls = r.held+amount, r.calls+calls }

// Claim asks for the money for one call, and for its place under the rate limit.
type Claim struct {
	Run          *Run
	Tree, Budget string
	Model        string
	Unpriced     bool
	// Least is the cost with a minimal reply, and Most with the longest that the caller wants.
	Least, Most money.Micros
	// Share, if set, is the amount that is enough to go ahead when other calls compete for a limit.
	Share money.Micros
	// PerSecond, if set, is added to Least for each second that the call runs. It is used to charge a call whose owner has
	// died.
	PerSecond money.Micros
	Ceilings  protocol.Ceilings

	// Rate, if set, is the RateName of the model, and Call is the load on it. Calls with Call.Batch wait behind all others.
	Rate string
	Call ratelimit.Call
	// Since, if set, is when the call first asked, so that it keeps its place in line after a refusal.
	Since time.Time
	// Until, if set, refuses the claim with RATE_LIMIT if the provider would keep it waiting longer.
	Until time.Time
	// Delayed, if set, is called once if the provider's limit will keep the call waiting for long.
	Delayed func(wait time.Duration)
}

// Hold is a reservation that has been granted.
type Hold struct {
	// Amount is the claim's Most, unless less is left or other calls compete for it.
	Amount money.Micros

	ledger *Ledger
	claim  Claim
	ctx    context.Context
	rank   rank
	at     time.Time
	scopes []string
	ticket ratelimit.Ticket

	waited, granted bool
	refusal         error
	decided         chan struct{}
	delay           chan time.Duration
	ended           atomic.Bool
}

// rank is a place in line.
type rank struct {
	batch bool
	since int64
}

func (r rank) compare(other rank) int {
	switch {
	case r.batch == other.batch:
		return cmp.Compare(r.since, other.since)
	case r.batch:
		return 1
	}
	return -1
}

// Reserve grants a claim, or refuses it if even its Least does not fit in what is unspent. It waits until the provider's rate
// limit allows the call. It also waits while other calls hold so much money that its Share does not fit, since less would only
// buy a truncated reply. A claim for no money never waits for money.
func (l *Ledger) Reserve(ctx context.Context, claim Claim) (*Hold, error) {
	claim.Run = cmp.Or(claim.Run, &Run{})
	h := &Hold{ledger: l, claim: claim, ctx: ctx, at: l.now(), decided: make(chan struct{})}
	if claim.Most == 0 && claim.Rate == "" {
		h.scopes = scopesOf(claim.limits(l.place, h.at))
		return h, nil
	}
	h.rank = rank{claim.Call.Batch, cmp.Or(claim.Since, h.at).UnixMicro()}
	if claim.Delayed != nil {
		h.delay = make(chan time.Duration, 1)
	}
	l.desk.join(h)
	defer context.AfterFunc(ctx, l.desk.wake)()
	select {
	case wait := <-h.delay:
		claim.Delayed(wait)
	case <-h.decided:
	}
	if <-h.decided; !h.granted {
		return nil, h.refusal
	}
	return h, nil
}

// Hear tells the rate limiter how the provider answered. For a refusal, it must be called before Settle.
func (h *Hold) Hear(answer ratelimit.Answer) {
	if h.claim.Rate == "" {
		return
	}
	h.ledger.desk.tell(func(b *books) { b.rate(h.claim.Rate).Hear(b.at, h.ticket, answer) })
	if answer.Refused {
		h.ledger.desk.wake()
	}
}

// Settle replaces the reservation with what the call cost, in the day in which it began.
// If that fails, the reservation stays until the ledger is closed, and is then charged.
func (h *Hold) Settle(charge protocol.Charge) error {
	if h.ended.Swap(true) || !h.granted && charge.Cost == 0 {
		return nil
	}
	return h.ledger.desk.commit(func(b *books) { h.end(b, charge) })
}

func (h *Hold) end(b *books, charge protocol.Charge) {
	if h.claim.Rate != "" {
		b.rate(h.claim.Rate).End(float64(charge.Usage.Output + charge.Usage.Thinking))
	}
	if h.Amount > 0 {
		b.carry(h, -1)
	}
	if h.granted {
		h.claim.Run.carry(-h.Amount, -1)
	}
	h.claim.Run.spent += charge.Cost
	b.count(h.scopes, charge.Cost)
}
