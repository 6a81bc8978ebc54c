// Package trust manages the lasting approvals that a person has given in a project.
package trust

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/spore"
)

// Permissions returns what a spore is always allowed. With forget, it first removes all of that.
func Permissions(cfg *config.Config, name string, forget bool) ([]event.Leave, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err == nil && forget {
		err = ws.ForgetPermissions()
	}
	if err != nil {
		return nil, err
	}
	return ws.Permissions()
}

// Options say which file to approve. Config, if set, is used in place of the project's own file.
type Options struct {
	Config string
	// Show only reports the status, and approves nothing.
	Show bool
}

// Status is a .spens.config.json, and whether its present content is approved.
type Status struct {
	*spens.File
	Trusted bool `json:"trusted"`
	// Withheld are the variables of Env that are never passed in, even with approval.
	Withheld []string `json:"withheld,omitempty"`
}

// Project approves the current text of a project's .spens.config.json, for all of the project's spores.
func Project(host *spore.Host, dir string, options Options) (trust Status, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = hostdir.Resolve(dir, host.Config)
	}
	if err == nil {
		trust.File, err = spens.Load(context.Background(), dir, options.Config)
	}
	if err == nil && trust.File == nil {
		err = fault.New(fault.NotFound, "%s has no %s", dir, spens.Name).Hint("name the project's directory")
	}
	if err == nil && !options.Show {
		_, err = host.Here(dir, spore.HereOptions{})
	}
	if err != nil {
		return trust, err
	}
	_, trust.Withheld = trust.Passable(host.Config)
	ws, err := lookup.Workspace(host.Config, lookup.ProjectName(dir))
	if err != nil {
		return trust, nil //nolint:nilerr // a project with no spore has approved nothing
	}
	if !options.Show {
		trust.Trusted = true
		return trust, ws.Permit(trust.Leave)
	}
	approved, err := ws.Permissions()
	trust.Trusted = slices.Contains(approved, trust.Leave)
	return trust, err
}
