package launch

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
)

// SpendWindow is what all spores have spent toward one spend limit. It includes estimates, unpriced calls and removed
// spores.
type SpendWindow struct {
	// Period is "day" or "month". Setting is the name of the setting that has the limit.
	Period  string       `json:"period"`
	Setting string       `json:"setting"`
	Spent   money.Micros `json:"spentMicros"`
	Limit   money.Micros `json:"limitMicros"`
}

// SpendWindows returns a window for each spend limit that is set. It fails for a damaged ledger even if no limit is set.
func SpendWindows(cfg *config.Config) ([]SpendWindow, error) {
	totals, err := ledger.Spent(ledger.At(cfg.StateDir, cfg.Ledger), "", time.Now())
	if err != nil {
		return []SpendWindow{}, err
	}
	return WindowsOf(cfg, totals), nil
}

// WindowsOf is SpendWindows for totals that have been read.
func WindowsOf(cfg *config.Config, totals ledger.Totals) []SpendWindow {
	windows := []SpendWindow{{"day", "spendPerDay", totals.Day, cfg.SpendPerDay}, {"month", "spendPerMonth", totals.Month, cfg.SpendPerMonth}}
	return slices.DeleteFunc(windows, func(window SpendWindow) bool { return window.Limit == 0 })
}

// checkSpend refuses a turn if a spend limit is used up. It names the longest such period, because that is the one to wait
// for. own is the definition's spendPerDay.
func checkSpend(cfg *config.Config, ws workspace.Workspace, own money.Micros) error {
	if cfg.SpendPerDay == 0 && cfg.SpendPerMonth == 0 && own == 0 {
		return nil
	}
	totals, err := ledger.Spent(ledger.At(cfg.StateDir, cfg.Ledger), ws.Account(), time.Now())
	if err != nil {
		return err
	}
	for _, window := range slices.Backward(WindowsOf(cfg, totals)) {
		if window.Spent >= window.Limit {
			return fault.New(fault.SpendLimit, "your spores have spent %s of their %s for the %s", window.Spent, window.Limit, window.Period).
				Fix("wait for the next %s, or raise it with `spore config set %s DOLLARS`", window.Period, window.Setting)
		}
	}
	return OwnLimit(ws, totals.Account, own)
}

// OwnLimit returns an error if a definition's spendPerDay is used up.
func OwnLimit(ws workspace.Workspace, spent, limit money.Micros) error {
	switch {
	case limit == 0 || spent < limit:
		return nil
	case ws.IsOneOff():
		return fault.New(fault.SpendLimit, "the %s have spent %s of their %s for the day", ws.Account(), spent, limit).
			Hint("wait for the next day, or raise spendPerDay in that sporangium's spore.cmk")
	}
	return fault.New(fault.SpendLimit, "%s has spent %s of its %s for the day", ws.Account(), spent, limit).
		Fix("wait for the next day, or raise spendPerDay with `spore edit %s`", ws.Account())
}
