// Package launch decides whether a turn may start, and starts it. It is the library's only way to the runner.
//
// A turn runs in a new process or in this one. A confined server, such as spore-api, can start neither. It asks its
// launcher, an unconfined process that it started before it confined itself.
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
	// Resident, if set, runs one turn in this process.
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

// Admit refuses a message if no turn could start for it now.
func (s Starter) Admit(cfg *config.Config, ws workspace.Workspace, terms record.Terms) error {
	return admit(s.Resident, cfg, ws, terms)
}

// Wake calls deliver, unless that is nil, and starts a runner if the spore has none. It never uses the Resident. In a
// confined server deliver is ignored, because the launcher sends the server's messages.
func (s Starter) Wake(ws workspace.Workspace, deliver func() error) (started bool, err error) {
	if s.Launcher == nil {
		return runner.Wake(ws, deliver)
	}
	return Call[bool](s.Launcher, MethodWake, ws.Name)
}
