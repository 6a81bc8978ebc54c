package spore

import (
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/project"
)

// TrustOptions say which file to approve. Config, if set, stands in for the project's own.
type TrustOptions struct {
	Config string
	// Show approves nothing.
	Show bool
}

// Trust is a .spens.config.json, and whether its present content is approved.
type Trust struct {
	*spens.File
	Trusted bool `json:"trusted"`
	// Withheld are the variables of Env that no approval passes in.
	Withheld []string `json:"withheld,omitempty"`
}

// Trust approves a project's .spens.config.json as it now stands, for all of the project's spores.
func (h *Host) Trust(dir string, options TrustOptions) (trust Trust, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = project.Resolve(dir, h.Config)
	}
	if err == nil {
		trust.File, err = spens.Load(dir, options.Config)
	}
	if err == nil && trust.File == nil {
		err = fault.New(fault.NotFound, "%s has no %s", dir, spens.Name).Hint("name the project's directory")
	}
	if err == nil && !options.Show {
		_, err = h.Here(dir, HereOptions{})
	}
	if err != nil {
		return trust, err
	}
	_, trust.Withheld = trust.Passable(h.Config)
	ws, err := h.Workspace(ProjectName(dir))
	if err != nil {
		return trust, nil //nolint:nilerr // a project with no spore has approved nothing
	}
	if !options.Show {
		trust.Trusted = true
		return trust, ws.Permit(trust.Leave)
	}
	standing, err := ws.Permissions()
	trust.Trusted = slices.Contains(standing, trust.Leave)
	return trust, err
}
