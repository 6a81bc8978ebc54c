package ledger

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
)

// Exists is false only if nothing has been spent yet.
func Exists(place Place) bool { return exists(place) }

// SpentByEach is Spent for many accounts, in one read. The field Account of totals is zero.
func SpentByEach(place Place, accounts []string, now time.Time) (totals Totals, each map[string]money.Micros, err error) {
	each = map[string]money.Micros{}
	err = read(place, func(b *books) {
		totals = Totals{Day: b.spentByAll(place.dayScope(now)), Month: b.spentByAll(place.monthScope(now))}
		for _, account := range accounts {
			each[account] = b.spentByAll(place.accountScope(account, now))
		}
	})
	return totals, each, err
}
