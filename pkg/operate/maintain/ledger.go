package maintain

import (
	"os"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/ledger"
)

// MendLedger replaces a damaged ledger with one that is rebuilt from this month's records, and returns where it put the old
// one. If the ledger is not damaged, it does nothing and returns "".
func MendLedger(cfg *config.Config) (aside string, err error) {
	if err := ledger.Check(ledger.At(cfg.StateDir, cfg.Ledger)); !fault.Is(err, fault.DatabaseUnreadable) {
		return "", err
	}
	return recount(cfg)
}

// StartLedger builds a ledger from this month's records if the machine has none, as after a restore. It reports whether the
// ledger now counts those records. A shared ledger already does.
func StartLedger(cfg *config.Config) (counted bool, err error) {
	if cfg.Ledger != "" || ledger.Exists(ledger.At(cfg.StateDir, "")) {
		return cfg.Ledger != "", nil
	}
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return false, err
	}
	aside, err := recount(cfg)
	_ = os.Remove(aside) // nothing was set aside
	return err == nil, err
}

func recount(cfg *config.Config) (aside string, err error) {
	now := time.Now().In(ledger.Place{}.Zone())
	since := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, now.Location())
	spaces, err := lookup.All(cfg, true)
	if err != nil {
		return "", err
	}
	var expenses []ledger.Expense
	unreadable, err := record.ReadAllSpendings(cfg.Home, spaces, since, since.AddDate(0, 2, 0), func() { expenses = nil },
		func(spender record.Spender, s record.Spending) {
			if s.Origin == record.Spawned {
				spender.Account = ""
			}
			expenses = append(expenses, ledger.Expense{At: s.At, Account: spender.Account, Cost: s.Cost})
		})
	if err != nil {
		return "", err
	}
	for _, failure := range unreadable {
		return "", failure // its spending would be left out; the owner must accept that by remaking the spore
	}
	return ledger.Replace(ledger.At(cfg.StateDir, cfg.Ledger), expenses)
}
