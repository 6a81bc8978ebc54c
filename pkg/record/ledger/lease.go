package ledger

import (
	"context"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	// A machine that makes calls renews its leases this often. They are void once a renewal has failed, or two are overdue.
	renewEvery = 3 * time.Second
	leaseLife  = 2 * renewEvery
	// retryEvery is how often a machine asks again after a failure, or for money that it was denied.
	retryEvery = time.Second
	// outageWait is how long a batch waits for a database that is down, as during a restart.
	outageWait = time.Minute
)

// Upstream is the database that machines share. It never withdraws what it has allowed, so the limits still apply whatever
// happens to a machine, its clock or its messages.
type Upstream interface {
	// Exchange stores a machine's reports and answers each. It ignores a serial that is lower than one it has seen.
	Exchange(ctx context.Context, machine string, serial int64, reports []Report) ([]Grant, error)
	// Scopes lists those that begin with a prefix.
	Scopes(ctx context.Context, prefix string) ([]string, error)
}

// Report is a machine's statement about one scope. Its amounts are totals, so a report can safely be repeated.
type Report struct {
	Scope   string       `json:"scope"`
	Ceiling money.Micros `json:"ceiling"`
	Spent   money.Micros `json:"spent"`
	// Keep is how much of its allowance the machine keeps. If there is a Ceiling, it asks for up to Want, and cannot use less
	// than Need.
	Keep money.Micros `json:"keep"`
	Need money.Micros `json:"need"`
	Want money.Micros `json:"want"`
	// Active says that it will report again within seconds.
	Active bool `json:"active"`
}

// Grant answers a Report.
type Grant struct {
	Scope string `json:"scope"`
	// Allowed is the most that this machine may ever have spent and reserved in the scope, and Promised the same for all the others.
	Allowed  money.Micros `json:"allowed"`
	Promised money.Micros `json:"promised"`
	// Elsewhere is what the other machines have spent. A machine that has stopped reporting counts with all that it was
	// allowed.
	Elsewhere money.Micros `json:"elsewhere"`
	// Machines counts those that are active, this one included.
	Machines int `json:"machines"`
	// Largest is the highest ceiling that any machine has given.
	Largest money.Micros `json:"largest"`
}

// lease is the last Grant for a scope, with the Report that it answered.
type lease struct {
	Grant
	Ceiling  money.Micros `json:"ceiling"`
	Reported money.Micros `json:"reported"`
	Active   bool         `json:"active"`
	At       time.Time    `json:"at,omitzero"`
	RetryAt  time.Time    `json:"retryAt,omitzero"`
}

func (l *lease) valid(now time.Time) bool { return l.Active && now.Sub(l.At).Abs() < leaseLife }

// allowed also applies the call's own ceiling, which may be lower than the one that the lease was made under.
func (l *lease) allowed(ceiling money.Micros) money.Micros { return min(l.Allowed, ceiling-l.Promised) }

// lease returns the zero lease for a scope that is not shared.
func (b *books) lease(scope string) *lease {
	l := b.leases[scope]
	if l == nil {
		if l = (&lease{}); b.place.shares(scope) {
			b.tx.Row("SELECT terms FROM lease WHERE scope = ?", scope).Scan(sqlite.Col(l))
		}
		b.leases[scope] = l
	}
	return l
}

func (b *books) storeLease(scope string) {
	b.tx.Exec("REPLACE INTO lease VALUES (?, ifnull(?, '{}'))", scope, sqlite.Col(b.lease(scope)))
}

// contact is the result of this machine's last exchange with the upstream.
type contact struct {
	machine               string
	serial                int64
	exchangedAt, failedAt time.Time
	failure               string
}

func (b *books) contact() (c contact) {
	var exchangedAt, failedAt int64
	b.tx.Row("SELECT id, serial, exchanged_at, failed_at, failure FROM machine").Scan(&c.machine, &c.serial, &exchangedAt, &failedAt, &c.failure)
	c.exchangedAt, c.failedAt = time.UnixMicro(exchangedAt), time.UnixMicro(failedAt)
	return c
}

func (c contact) down(now time.Time) bool {
	return c.failure != "" && now.Sub(c.failedAt).Abs() < retryEvery
}

func unreachable(why string) error {
	return fault.New(fault.LedgerUnreachable, "the shared ledger cannot be used, so no paid call is made: %s", why).
		Hint("check the database, and spore config get ledger")
}

// leased reports whether the machine has a lease on each shared scope of a claim, and asks for them if not.
func (a *admission) leased(h *Hold, limits []limit) (leased bool, refusal error) {
	if a.lessee == nil {
		return true, nil
	}
	leased = true
	for _, limit := range limits {
		leased = leased && (!a.place.shares(limit.scope) || a.lease(limit.scope).valid(a.at))
	}
	if leased {
		a.lessee.keepRenewing()
		return true, nil
	}
	a.short = append(a.short, h)
	if c := a.contact(); c.down(a.at) {
		if !h.claim.Call.Batch || a.at.Sub(c.exchangedAt) > outageWait {
			a.short = a.short[:len(a.short)-1]
			return false, unreachable(c.failure)
		}
		a.againIn(c.failedAt.Add(retryEvery).Sub(a.at))
		return false, nil
	}
	for _, limit := range limits {
		if a.place.shares(limit.scope) {
			a.lessee.ask(a.at, need{limit.ceiling, h.claim.enough(), h.claim.mostOfRun()}, limit.scope)
		}
	}
	return false, nil
}
