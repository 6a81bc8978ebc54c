package ledger

import (
	"cmp"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
)

// limit is one running total that a call counts in, with its ceiling. A ceiling of zero means no limit.
type limit struct {
	// scope is empty for the run.
	scope   string
	ceiling money.Micros
	kind    fault.Type
	name    string
	// pooled marks a limit that exists to be shared, so that more calls are to be expected.
	pooled bool
}

const accountLimit = "the definition's spendPerDay"

func (c *Claim) limits(place Place, now time.Time) []limit {
	treeKind := fault.BudgetSpent
	if c.Tree == c.Run.ID {
		treeKind = fault.CostLimit
	}
	limits := append(make([]limit, 0, 7),
		limit{place.monthScope(now), c.Ceilings.Month, fault.SpendLimit, "spendPerMonth", false},
		limit{place.dayScope(now), c.Ceilings.Day, fault.SpendLimit, "spendPerDay", false},
		limit{treePrefix + c.Tree, c.Ceilings.Tree, treeKind, "the turn's hard cost", c.Tree != c.Run.ID && !c.Ceilings.Alone},
		limit{"", c.Ceilings.Run, fault.CostLimit, "the hard cost", false},
	)
	if account := c.Ceilings.Account; account != "" {
		limits = append(limits, limit{place.accountScope(account, now), c.Ceilings.AccountDay, fault.SpendLimit, accountLimit, false})
	}
	if c.Budget != "" {
		limits = append(limits, limit{budgetPrefix + c.Budget, c.Ceilings.Budget, fault.BudgetSpent, "the shared budget", true})
	}
	if c.Rate != "" && place.Shared != "" { // its lease tells how many machines call the model
		limits = append(limits, limit{scope: ratePrefix + c.Rate})
	}
	return limits
}

func scopesOf(limits []limit) []string {
	scopes := make([]string, 0, len(limits))
	for _, limit := range limits {
		if limit.scope != "" {
			scopes = append(scopes, limit.scope)
		}
	}
	return scopes
}

func (c *Claim) refusal(limit limit, left money.Micros) error {
	failure := fault.New(limit.kind, "%s of %s has %s left, and a call to %s needs %s", limit.name, limit.ceiling, max(0, left), c.Model, c.Least)
	switch {
	case c.Unpriced:
		return failure.Hint("it has no price, so it counts at the highest known price; set one with spore provider price %s --input N --output N", c.Model)
	case limit.name == accountLimit:
		return failure.Hint("wait for the next day, or raise it in spore.cmk; a one-off takes this limit from its sporangium")
	case limit.kind == fault.SpendLimit:
		return failure.Hint("wait for the next day or month, or raise the limit with spore config set %s AMOUNT", limit.name)
	case strings.HasPrefix(limit.scope, budgetPrefix):
		return failure.Hint("raise the cost limit to go on")
	}
	return failure
}

// admission is one pass over a process's queue of claims.
type admission struct {
	*books
	// again is how soon to make the next pass. listen says to also make one when another process settles a call.
	again  time.Duration
	listen bool
	// short has the claims that are waiting for shared money. Similar claims need not be tried.
	short []*Hold
}

func (a *admission) againIn(wait time.Duration) {
	wait = max(wait, time.Millisecond)
	a.again = min(cmp.Or(a.again, wait), wait)
}

func (a *admission) admitAll(b *books, line []*Hold) {
	a.books = b
	for _, h := range line {
		if h.claim.Rate != "" {
			a.rate(h.claim.Rate).readLine(b, h.claim.Rate)
		}
		if h.refusal = h.ctx.Err(); h.refusal == nil && !a.behind(h) {
			h.granted, h.refusal = a.admit(h)
		}
	}
}

// behind reports whether a claim must wait because a similar earlier one does. That keeps a long queue cheap.
func (a *admission) behind(h *Hold) bool {
	if r := a.rates[h.claim.Rate]; r != nil && r.first != nil {
		return true
	}
	for _, other := range a.short {
		if c, o := &h.claim, &other.claim; c.Tree == o.Tree && c.Budget == o.Budget && c.Ceilings == o.Ceilings && 2*c.enough() > o.enough() {
			h.waited = true
			return true
		}
	}
	return false
}

func (c *Claim) enough() money.Micros { return min(c.Most, cmp.Or(c.Share, c.Most)) }

func (a *admission) admit(h *Hold) (granted bool, refusal error) {
	limits := h.claim.limits(a.place, a.at)
	if h.claim.Most > 0 {
		if fits, refusal := a.fit(h, limits); !fits {
			return false, refusal
		}
	}
	if h.claim.Rate != "" {
		if granted, refusal = a.takeTurn(h); !granted {
			return false, refusal
		}
	}
	h.at, h.scopes = a.at, scopesOf(limits)
	if h.claim.Run.carry(h.Amount, 1); h.Amount > 0 {
		a.carry(h, 1)
	}
	if h.claim.Budget != "" {
		a.budgets[budgetPrefix+h.claim.Budget] = h.claim.Ceilings.Budget
	}
	return true, nil
}

// fit sets the amount to reserve. A claim that neither fits nor is refused must wait.
func (a *admission) fit(h *Hold, limits []limit) (fits bool, refusal error) {
	if leased, refusal := a.leased(h, limits); !leased {
		return false, refusal
	}
	left := func(limit limit) money.Micros {
		if limit.scope == "" {
			return limit.ceiling - h.claim.Run.spent
		}
		return limit.ceiling - a.spentByAll(limit.scope)
	}
	h.Amount = h.claim.Most
	for _, limit := range limits {
		if limit.ceiling == 0 {
			continue
		}
		if left(limit) < h.claim.Least {
			return false, h.claim.refusal(limit, left(limit))
		}
		h.Amount = min(h.Amount, left(limit))
	}
	enough, fits := min(h.Amount, h.claim.enough()), true
	for _, limit := range limits {
		if limit.ceiling == 0 {
			continue
		}
		held, calls := h.claim.Run.held, h.claim.Run.calls
		if limit.scope != "" {
			held, calls = a.held(limit.scope)
		}
		free := left(limit) - held
		if a.place.shares(limit.scope) {
			free = a.lease(limit.scope).allowed(limit.ceiling) - a.spent(limit.scope) - held
		}
		switch {
		case free < enough:
			if fits = false; limit.scope != "" {
				a.waitFor(h, limit, enough)
			}
		case calls > 0 || limit.pooled || h.waited && limit.kind == fault.SpendLimit:
			// With a steady stream of calls, this converges on equal shares of half the money. The other half is left for new
			// callers.
			h.Amount = min(h.Amount, max(enough, free/money.Micros(calls+2)))
		default:
			h.Amount = min(h.Amount, free)
		}
	}
	h.waited = h.waited || !fits
	return fits, nil
}

// waitFor arranges to try the claim again when a scope may have more money.
func (a *admission) waitFor(h *Hold, limit limit, enough money.Micros) {
	a.listen, a.short = true, append(a.short, h)
	a.watch(limit.scope)
	if !a.place.shares(limit.scope) {
		return
	}
	if wait := a.lease(limit.scope).RetryAt.Sub(a.at); wait > 0 && wait <= retryEvery {
		a.againIn(wait)
	} else {
		a.lessee.ask(a.at, need{limit.ceiling, enough, h.claim.mostOfRun()}, limit.scope)
	}
}

// mostOfRun is Most within the run's own limit. Leases are sized by it, since a machine that dies loses its lease.
func (c *Claim) mostOfRun() money.Micros { return min(c.Most, cmp.Or(c.Ceilings.Run, c.Most)) }
