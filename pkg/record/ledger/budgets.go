package ledger

import (
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/sqlite"
)

// Totals are the cost of the calls that have ended: in a day, in its month, and by one account in that day.
type Totals struct{ Day, Month, Account money.Micros }

// Spent gives the totals of the day of now. It writes nothing, so it waits for no writer, no disk and no other machine.
func Spent(place Place, account string, now time.Time) (totals Totals, err error) {
	err = read(place, func(b *books) {
		totals = Totals{b.spentByAll(place.dayScope(now)), b.spentByAll(place.monthScope(now)), b.spentByAll(place.accountScope(account, now))}
	})
	return totals, err
}

// Budget is a named limit that calls have shared.
type Budget struct {
	Name  string       `json:"name"`
	Spent money.Micros `json:"spentMicros"`
	// Held is reserved for calls in flight, or leased to other machines.
	Held money.Micros `json:"heldMicros"`
	// Limit is the amount that the last call gave for it, and UsedAt the time of that call. Either may be unknown.
	Limit  money.Micros `json:"limitMicros,omitempty"`
	UsedAt time.Time    `json:"usedAt,omitzero"`
}

// Budgets lists the budgets by name.
func Budgets(place Place) ([]Budget, error) {
	all := []Budget{}
	err := read(place, func(b *books) {
		for row := range b.tx.Rows(`SELECT scope, ifnull(ceiling, 0), used_at
			FROM (SELECT scope FROM total WHERE scope GLOB 'budget *' UNION SELECT scope FROM budget) LEFT JOIN budget USING (scope) ORDER BY scope`) {
			var budget Budget
			var usedAt int64
			if row.Scan(&budget.Name, &budget.Limit, sqlite.Col(&usedAt)); usedAt > 0 {
				budget.UsedAt = time.UnixMicro(usedAt)
			}
			all = append(all, budget)
		}
		for i := range all {
			scope := all[i].Name
			held, _ := b.held(scope)
			lease := b.lease(scope)
			all[i].Name, all[i].Spent, all[i].Held = strings.TrimPrefix(scope, budgetPrefix), b.spentByAll(scope), held+lease.Promised-lease.Elsewhere
		}
	})
	return all, err
}

// Park is Settle for a request whose cost will be known only hours later, and to another process. Until SettleParked gives the
// cost, the whole Amount counts as spent, so that no call waits for it. A name that is already parked fails with
// ALREADY_EXISTS, and nothing more is charged.
func (h *Hold) Park(name string) error {
	if h.ended.Swap(true) {
		return fault.New(fault.Usage, "the reservation for %s has ended already", name)
	}
	taken := false
	err := h.ledger.desk.commit(func(b *books) {
		cost := h.Amount
		if taken = b.tx.Exec("INSERT OR IGNORE INTO parked VALUES (?, ?, ?)", name, sqlite.Col(&h.scopes), h.Amount).Rows == 0; taken {
			cost = 0
		}
		h.end(b, protocol.Charge{Cost: cost})
	})
	if err == nil && taken {
		return fault.New(fault.Exists, "money is reserved for %s already", name)
	}
	return err
}

// SettleParked replaces the amount that Park reserved on this machine with the real cost. A second call does nothing, and
// returns false.
func (l *Ledger) SettleParked(name string, cost money.Micros) (found bool, err error) {
	err = l.desk.commit(func(b *books) {
		var scopes []string
		var amount money.Micros
		if found = b.tx.Row("SELECT scopes, amount FROM parked WHERE name = ?", name).Scan(sqlite.Col(&scopes), &amount); found {
			b.tx.Exec("DELETE FROM parked WHERE name = ?", name)
			b.count(scopes, cost-amount)
		}
	})
	return found, err
}
