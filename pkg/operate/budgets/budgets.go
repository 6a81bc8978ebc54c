// Package budgets lists the named limits on cost that calls share.
package budgets

import (
	"cmp"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/runner"
)

// List gives every budget. With a shared ledger, it counts all machines.
func List(cfg *config.Config) ([]ledger.Budget, error) {
	if err := Refresh(cfg); err != nil {
		return nil, err
	}
	return ledger.Budgets(ledger.At(cfg.StateDir, cfg.Ledger))
}

// Refresh has spore-broker ask a shared ledger what the other machines have spent. No other program links the ledger's
// database driver.
func Refresh(cfg *config.Config) error {
	if cfg.Ledger == "" {
		return nil
	}
	broker, err := runner.BrokerCommand(cfg, protocol.RefreshOnly)
	if err != nil {
		return err
	}
	if said, err := broker.CombinedOutput(); err != nil {
		why, _, _ := strings.Cut(strings.TrimPrefix(string(said), "spore-broker: "), "\n")
		return fault.New(fault.LedgerUnreachable, "%s", cmp.Or(why, err.Error()))
	}
	return nil
}
