package launch

import (
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Admit refuses a message if no turn could start for it now.
func Admit(cfg *config.Config, ws workspace.Workspace, terms record.Terms) error {
	return admit(nil, cfg, ws, terms)
}

// admit is Admit with a resident runner, which may be nil. The resident keeps the checked plan for its turn.
func admit(resident *runner.Resident, cfg *config.Config, ws workspace.Workspace, terms record.Terms) error {
	if why, paused := cfg.Paused(); paused {
		return fault.New(fault.Paused, "%s", strings.TrimSuffix("spores are paused: "+why, ": ")).Hint("spore unpause lets them run")
	}
	def, err := choice.Load(ws)
	if err != nil {
		return fault.From(err, fault.StartFailed)
	}
	spent := make(chan error, 1)
	go func(own money.Micros) { spent <- checkSpend(cfg, ws, own) }(def.SpendPerDay) // read the ledger while the turn is planned
	err = resident.Check(ws, cfg, def, terms)
	overspent := <-spent
	if _, running := ws.Holder(); running && fault.Is(err, fault.MissingKey) {
		err = nil // the runner has keys of its own
	}
	if err != nil {
		return fault.From(err, fault.StartFailed)
	}
	return overspent
}
