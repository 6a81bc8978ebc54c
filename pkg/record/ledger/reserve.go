package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/sqlite"
)

// Claim asks for the money for one call.
type Claim struct {
	Spore, Run, Tree, Budget string
	Model                    string
	Unpriced                 bool
	// Least is the cost with a minimal reply, and Most with the longest that the caller wants.
	Least, Most money.Micros
	// Share, if set, is enough to go ahead with where other calls compete for a limit.
	Share money.Micros
	// PerSecond, if set, is what each second adds to Least, should the call lose its owner.
	PerSecond money.Micros
	Ceilings  protocol.Ceilings
}

// Hold is a reservation that has been granted.
type Hold struct {
	// Amount is the claim's Most, unless less is left or other calls compete for it.
	Amount money.Micros

	ledger *Ledger
	id     int64
	claim  Claim
	at     time.Time
	scopes []string
}

// limit is one scope that a call counts in. A zero ceiling is none.
type limit struct {
	scope   string
	ceiling money.Micros
	kind    fault.Type
	name    string
	// pooled marks a limit that exists to be shared, so that more calls are to be expected.
	pooled bool
}

const accountLimit = "the definition's spendPerDay"

func (c *Claim) limits(now time.Time) []limit {
	treeKind := fault.BudgetSpent
	if c.Tree == c.Run {
		treeKind = fault.CostLimit
	}
	limits := []limit{
		{monthScope(now), c.Ceilings.Month, fault.SpendLimit, "spendPerMonth", false},
		{dayScope(now), c.Ceilings.Day, fault.SpendLimit, "spendPerDay", false},
		{treeScope(c.Tree), c.Ceilings.Tree, treeKind, "the turn's hard cost", c.Tree != c.Run && !c.Ceilings.Alone},
		{"run " + c.Run, c.Ceilings.Run, fault.CostLimit, "the hard cost", false},
	}
	if account := c.Ceilings.Account; account != "" {
		limits = append(limits, limit{accountScope(account, now), c.Ceilings.AccountDay, fault.SpendLimit, accountLimit, false})
	}
	if c.Budget != "" {
		limits = append(limits, limit{"budget " + c.Budget, c.Ceilings.Budget, fault.BudgetSpent, "the shared budget", true})
	}
	return limits
}

// Reserve grants a claim, or refuses one whose Least does not fit in what is unspent. While other calls
// hold the money for even its Share, Reserve waits for them: a smaller grant would only buy a truncated reply.
// A claim for nothing is always granted.
func (l *Ledger) Reserve(ctx context.Context, claim Claim) (*Hold, error) {
	for waited := false; ; waited = true {
		hold := &Hold{ledger: l, claim: claim, at: l.now()}
		limits := claim.limits(hold.at)
		for _, limit := range limits {
			hold.scopes = append(hold.scopes, limit.scope)
		}
		if claim.Most == 0 {
			return hold, nil
		}
		stamp := l.settled.Stamp()
		var ahead []reservation
		var refusal error
		err := l.db.Write(func(tx *sqlite.Tx) {
			// A refusal is not the transaction's failure, which would undo the reaping.
			if ahead, refusal = hold.fit(tx, limits, l.reap(tx), waited); refusal == nil && len(ahead) == 0 {
				hold.insert(tx)
			}
		})
		switch {
		case err != nil:
			return nil, withRemedy(err)
		case refusal != nil:
			return nil, refusal
		case len(ahead) == 0:
			return hold, nil
		}
		for _, r := range ahead {
			l.owners.watch(r.owner)
		}
		if err := l.settled.Wait(ctx, stamp); err != nil {
			return nil, err
		}
	}
}

// fit sets the amount, and returns the reservations that are in its way.
func (h *Hold) fit(tx *sqlite.Tx, limits []limit, live []reservation, waited bool) (ahead []reservation, refusal error) {
	h.Amount = h.claim.Most
	unspent := map[limit]money.Micros{}
	for _, limit := range limits {
		if limit.ceiling == 0 {
			continue
		}
		left := limit.ceiling - spent(tx, limit.scope)
		if left < h.claim.Least {
			return nil, h.claim.refusal(limit, left)
		}
		unspent[limit], h.Amount = left, min(h.Amount, left)
	}
	enough := min(h.Amount, cmp.Or(h.claim.Share, h.Amount))
	for limit, free := range unspent {
		var holders []reservation
		for _, r := range live {
			if slices.Contains(r.scopes, limit.scope) {
				free, holders = free-r.amount, append(holders, r)
			}
		}
		switch {
		case free < enough:
			ahead = append(ahead, holders...)
		case len(holders) > 0 || limit.pooled || waited && limit.kind == fault.SpendLimit:
			// Calls that keep coming settle on equal parts of half the money, which leaves the rest for newcomers.
			h.Amount = min(h.Amount, max(enough, free/money.Micros(len(holders)+2)))
		}
	}
	return ahead, nil
}

func (c *Claim) refusal(limit limit, left money.Micros) error {
	failure := fault.New(limit.kind, "%s of %s has %s left, and a call to %s needs %s", limit.name, limit.ceiling, max(0, left), c.Model, c.Least)
	switch {
	case c.Unpriced:
		return failure.Hint("it has no price, so it counts at the dearest known: spore provider price %s --input N --output N", c.Model)
	case limit.name == accountLimit:
		return failure.Hint("wait for the next day, or raise it in spore.cmk; a one-off has its sporangium's")
	case limit.kind == fault.SpendLimit:
		return failure.Hint("wait for the next one, or: spore config set %s AMOUNT", limit.name)
	}
	return failure
}

func (h *Hold) insert(tx *sqlite.Tx) {
	h.id = tx.Exec("INSERT INTO call (at, spore, model, scopes, owner, cost, usage, unpriced) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		sqlite.Col(&h.at), h.claim.Spore, h.claim.Model, sqlite.Col(&h.scopes), h.ledger.owners.self, h.Amount,
		sqlite.Col(&pace{h.claim.Least, h.claim.PerSecond}), h.claim.Unpriced).ID
}

// Settle replaces the reservation with what the call cost, in the day in which it began.
// If that fails, the reservation stays until the ledger is closed, and is then charged.
func (h *Hold) Settle(charge protocol.Charge) error {
	if h.id == 0 && charge.Cost == 0 {
		return nil
	}
	defer h.ledger.settled.Ring()
	err := h.ledger.db.Write(func(tx *sqlite.Tx) {
		if h.id == 0 {
			h.insert(tx)
		}
		if tx.Exec("UPDATE call SET owner = NULL, cost = ?, usage = ?, estimated = ?, unpriced = ? WHERE id = ? AND owner IS NOT NULL",
			charge.Cost, sqlite.Col(&charge.Usage), charge.Estimated, charge.Unpriced, h.id).Rows == 1 {
			count(tx, h.scopes, charge.Cost)
		}
	})
	if err == nil {
		h.ledger.mark(h.id)
	}
	return withRemedy(err)
}
