// Package launch decides whether a turn may start, and starts it: in a new process, in this one, or through
// the launcher of a confined server. It is the library's only way to the runner.
package launch

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Starter is how a process starts turns. The zero value starts a runner for each.
type Starter struct {
	// Launcher, if set, does for this confined process what it can no longer do itself.
	Launcher *rpc.Conn
	// Resident, if set, takes one turn in this very process.
	Resident *runner.Resident
}

// Paused reports whether the user's spores are paused, and why.
func (s Starter) Paused(cfg *config.Config) (why string, paused bool) {
	if s.Launcher == nil {
		return cfg.Paused()
	}
	state, _ := Call[PauseState](s.Launcher, MethodPaused, "")
	return state.Why, state.Paused
}

// Admit refuses a message that no turn could take up now.
func (s Starter) Admit(cfg *config.Config, ws workspace.Workspace, terms record.Terms) error {
	return admit(s.Resident, cfg, ws, terms)
}

// Wake calls deliver, unless that is nil, and starts a runner if the spore has none. It never uses the Resident.
// A confined server has nothing to deliver, since its launcher sends for it.
func (s Starter) Wake(ws workspace.Workspace, deliver func() error) (started bool, err error) {
	if s.Launcher == nil {
		return runner.Wake(ws, deliver)
	}
	return Call[bool](s.Launcher, MethodWake, ws.Name)
}
