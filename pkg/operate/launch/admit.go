package launch

import (
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Admit refuses a message that no turn could take up now.
func Admit(cfg *config.Config, ws workspace.Workspace, terms record.Terms) error {
	return admit(nil, cfg, ws, terms)
}

// admit leaves the plan that it has checked with the resident, which may be nil.
func admit(resident *runner.Resident, cfg *config.Config, ws workspace.Workspace, terms record.Terms) error {
	if why, paused := cfg.Paused(); paused {
		return fault.New(fault.Paused, "%s", strings.TrimSuffix("spores are paused: "+why, ": ")).Hint("spore unpause lets them run")
	}
	err := resident.Check(ws, cfg, terms)
	if _, running := ws.Holder(); running && fault.Is(err, fault.MissingKey) {
		err = nil // the runner has keys of its own
	}
	if err != nil {
		return fault.From(err, fault.StartFailed)
	}
	def, err := definition.Load(ws.Path(workspace.Definition))
	if err != nil {
		return err
	}
	return checkSpend(cfg, ws, def.SpendPerDay)
}
