package spore

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/render"
)

// Window is how far all spores have gone toward a limit on spending. Estimates, unpriced calls and
// removed spores count.
type Window struct {
	// Period is the host's day or month, and Setting the key that holds its limit.
	Period  string       `json:"period"`
	Setting string       `json:"setting"`
	Spent   money.Micros `json:"spentMicros"`
	Limit   money.Micros `json:"limitMicros"`
}

// Windows returns those of the day and the month that have a limit.
func (h *Host) Windows() ([]Window, error) {
	windows := []Window{}
	if h.Config.SpendPerDay == 0 && h.Config.SpendPerMonth == 0 {
		return windows, nil
	}
	book, err := ledger.Open(h.Config.StateDir)
	if err != nil {
		return windows, err
	}
	defer book.Close()
	day, month, err := book.Spent(time.Now())
	for _, window := range []Window{{"day", "spendPerDay", day, h.Config.SpendPerDay}, {"month", "spendPerMonth", month, h.Config.SpendPerMonth}} {
		if err == nil && window.Limit > 0 {
			windows = append(windows, window)
		}
	}
	return windows, err
}

func silencedBySpending(h *Host, _ workspace.Workspace, _ *Details) (silences []Silence) {
	windows, err := h.Windows()
	if err != nil {
		return []Silence{fault.From(err, fault.Internal)}
	}
	for _, window := range windows {
		if window.Spent >= window.Limit {
			silences = append(silences, fault.New(protocol.SpendLimit, "all spores have spent %s of the %s's %s", render.Money(window.Spent), window.Period, window.Limit).
				Hint("wait for the next %s, or raise the limit with spore config set %s", window.Period, window.Setting))
		}
	}
	return silences
}

// checkSpend names the longest window that is used up, since that is the one to wait for.
func (h *Host) checkSpend() error {
	windows, err := h.Windows()
	for _, window := range slices.Backward(windows) {
		if window.Spent >= window.Limit {
			return fault.New(protocol.SpendLimit, "your spores have spent %s of their %s for the %s", window.Spent, window.Limit, window.Period).
				Hint("wait for the next %s, or raise it with spore config set %s DOLLARS", window.Period, window.Setting)
		}
	}
	return err
}
