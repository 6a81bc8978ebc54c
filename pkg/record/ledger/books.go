package ledger

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/record/sqlite"
)

// books is the ledger during one transaction. It reads each row once, and writes each change once, at the end.
type books struct {
	*Ledger
	tx     *sqlite.Tx
	at     time.Time
	live   []*reservations
	totals map[string]*total
	rates  map[string]*rate
	leases map[string]*lease
	// budgets has the ceiling of each budget that a call has used.
	budgets map[string]money.Micros
}

type total struct {
	spent   money.Micros
	changed bool
}

// reservations are the calls in flight of one owner that count in the same scopes.
type reservations struct {
	id, owner int64
	scopes    []string
	calls     int64
	amount    money.Micros
	// accrued is what they may have cost by now, and perSecond how fast that rises.
	accrued   float64
	perSecond money.Micros
	changed   bool
}

// write runs body, and commits its changes to the books.
func (l *Ledger) write(body func(*books)) error {
	var commits int64
	err := l.db.Write(func(tx *sqlite.Tx) {
		b := l.openBooks(tx)
		body(b)
		commits = b.store()
	})
	if err == nil && commits > 0 {
		l.mark(commits)
	}
	return withRemedy(err)
}

// read runs body on the current books, and stores nothing.
func read(place Place, body func(*books)) error {
	if !exists(place) {
		return nil
	}
	l, err := openWith(place, sqlite.View)
	if sqlite.IsReadOnly(err) { // it is due to be migrated
		l, err = openWith(place, sqlite.Reopen)
	}
	if err != nil {
		return err
	}
	defer l.Close()
	return withRemedy(l.db.Read(func(tx *sqlite.Tx) { body(l.openBooks(tx)) }))
}

// openBooks charges the reservations of owners that have died.
func (l *Ledger) openBooks(tx *sqlite.Tx) *books {
	b := &books{
		Ledger: l, tx: tx, at: l.now(),
		totals: map[string]*total{}, rates: map[string]*rate{}, leases: map[string]*lease{}, budgets: map[string]money.Micros{},
	}
	for row := range tx.Rows("SELECT id, owner, scopes, calls, amount, at, accrued, per_second FROM held") {
		var r reservations
		var at int64
		row.Scan(&r.id, &r.owner, sqlite.Col(&r.scopes), &r.calls, &r.amount, &at, &r.accrued, &r.perSecond)
		elapsed := b.at.Sub(time.UnixMicro(at)).Seconds()
		r.accrued += float64(r.perSecond) * elapsed
		if b.live = append(b.live, &r); !l.owners.alive(r.owner) {
			if elapsed >= 0 { // or the clock has been set back
				r.amount = min(r.amount, money.Micros(max(0, r.accrued)))
			}
			r.calls, r.changed = 0, true
		}
	}
	for _, r := range b.live {
		if r.calls == 0 {
			b.count(r.scopes, r.amount)
			r.amount = 0
		}
	}
	return b
}

func (b *books) total(scope string) *total {
	t := b.totals[scope]
	if t == nil {
		t = &total{}
		b.tx.Row("SELECT spent FROM total WHERE scope = ?", scope).Scan(&t.spent)
		b.totals[scope] = t
	}
	return t
}

// spent is the cost of this machine's calls that have ended.
func (b *books) spent(scope string) money.Micros { return b.total(scope).spent }

// spentByAll adds the other machines, as they were when this one last asked.
func (b *books) spentByAll(scope string) money.Micros {
	return b.spent(scope) + b.lease(scope).Elsewhere
}

func (b *books) count(scopes []string, cost money.Micros) {
	for _, scope := range scopes {
		t := b.total(scope)
		t.spent, t.changed = t.spent+cost, t.changed || cost != 0
	}
}

// held sums the calls in flight that count in a scope.
func (b *books) held(scope string) (amount money.Micros, calls int64) {
	for _, r := range b.live {
		if slices.Contains(r.scopes, scope) {
			amount, calls = amount+r.amount, calls+r.calls
		}
	}
	return amount, calls
}

// watch arranges to ring the bell if an owner of the calls in a scope dies.
func (b *books) watch(scope string) {
	for _, r := range b.live {
		if r.calls > 0 && slices.Contains(r.scopes, scope) {
			b.owners.watch(r.owner)
		}
	}
}

// carry adds a hold to its owner's reservations or, with a sign of -1, takes it away.
func (b *books) carry(h *Hold, sign money.Micros) {
	i := slices.IndexFunc(b.live, func(r *reservations) bool { return r.owner == b.owners.self && slices.Equal(r.scopes, h.scopes) })
	if i < 0 {
		i, b.live = len(b.live), append(b.live, &reservations{owner: b.owners.self, scopes: h.scopes})
	}
	accrued := float64(h.Amount)
	if h.claim.PerSecond > 0 {
		accrued = float64(h.claim.Least) + float64(h.claim.PerSecond)*b.at.Sub(h.at).Seconds()
	}
	r := b.live[i]
	r.calls, r.amount, r.changed = r.calls+int64(sign), r.amount+sign*h.Amount, true
	r.accrued, r.perSecond = r.accrued+float64(sign)*accrued, r.perSecond+sign*h.claim.PerSecond
}

// store writes the changes. If a total has changed, it returns how many commits have done that.
func (b *books) store() (commits int64) {
	for _, r := range b.live {
		if r.changed && r.calls <= 0 {
			b.tx.Exec("DELETE FROM held WHERE id = ?", r.id)
		}
	}
	for _, r := range b.live {
		if r.changed && r.calls > 0 {
			b.tx.Exec("REPLACE INTO held VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
				sqlite.Col(&r.id), r.owner, sqlite.Col(&r.scopes), r.calls, r.amount, b.at.UnixMicro(), r.accrued, r.perSecond)
		}
	}
	for name, r := range b.rates {
		r.store(b, name)
	}
	for scope, ceiling := range b.budgets {
		b.tx.Exec("REPLACE INTO budget VALUES (?, ?, ?)", scope, ceiling, b.at.UnixMicro())
	}
	counted := false
	for scope, t := range b.totals {
		if t.changed {
			b.tx.Exec("REPLACE INTO total VALUES (?, ?)", scope, t.spent)
			if counted = true; b.place.shares(scope) {
				b.tx.Exec("INSERT OR IGNORE INTO lease (scope) VALUES (?)", scope)
			}
		}
	}
	if counted {
		b.tx.Row("SELECT commits + 1 FROM machine").Scan(&commits)
		b.tx.Exec("UPDATE machine SET commits = ?", commits)
	}
	return commits
}
