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

// SpendWindows returns those of the day and the month that have a limit. It fails for a damaged ledger even if neither has.
func SpendWindows(cfg *config.Config) ([]SpendWindow, error) {
	totals, err := ledger.Spent(cfg.StateDir, "", time.Now())
	if err != nil {
		return []SpendWindow{}, err
	}
	return windowsOf(cfg, totals), nil
}

func windowsOf(cfg *config.Config, totals ledger.Totals) []SpendWindow {
	windows := []SpendWindow{{"day", "spendPerDay", totals.Day, cfg.SpendPerDay}, {"month", "spendPerMonth", totals.Month, cfg.SpendPerMonth}}
	return slices.DeleteFunc(windows, func(window SpendWindow) bool { return window.Limit == 0 })
}

// checkSpend names the longest window that is used up, since that is the one to wait for.
func checkSpend(cfg *config.Config) error {
	if cfg.SpendPerDay == 0 && cfg.SpendPerMonth == 0 {
		return nil
	}
	windows, err := SpendWindows(cfg)
	for _, window := range slices.Backward(windows) {
		if window.Spent >= window.Limit {
			return fault.New(fault.SpendLimit, "your spores have spent %s of their %s for the %s", window.Spent, window.Limit, window.Period).
				Hint("wait for the next %s, or raise it with spore config set %s DOLLARS", window.Period, window.Setting)
		}
	}
	return err
}
