package launch

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/ledger"
)

// SpendWindow is how far all spores have gone toward a limit on spending. Estimates, unpriced calls and
// removed spores count.
type SpendWindow struct {
	// Period is the host's day or month, and Setting the key that holds its limit.
	Period  string       `json:"period"`
	Setting string       `json:"setting"`
	Spent   money.Micros `json:"spentMicros"`
	Limit   money.Micros `json:"limitMicros"`
}

// SpendWindows returns those of the day and the month that have a limit.
func SpendWindows(cfg *config.Config) ([]SpendWindow, error) {
	windows := []SpendWindow{}
	if cfg.SpendPerDay == 0 && cfg.SpendPerMonth == 0 {
		return windows, nil
	}
	book, err := ledger.Open(cfg.StateDir)
	if err != nil {
		return windows, err
	}
	defer book.Close()
	day, month, err := book.Spent(time.Now())
	for _, window := range []SpendWindow{{"day", "spendPerDay", day, cfg.SpendPerDay}, {"month", "spendPerMonth", month, cfg.SpendPerMonth}} {
		if err == nil && window.Limit > 0 {
			windows = append(windows, window)
		}
	}
	return windows, err
}

// checkSpend names the longest window that is used up, since that is the one to wait for.
func checkSpend(cfg *config.Config) error {
	windows, err := SpendWindows(cfg)
	for _, window := range slices.Backward(windows) {
		if window.Spent >= window.Limit {
			return fault.New(fault.SpendLimit, "your spores have spent %s of their %s for the %s", window.Spent, window.Limit, window.Period).
				Hint("wait for the next %s, or raise it with spore config set %s DOLLARS", window.Period, window.Setting)
		}
	}
	return err
}
