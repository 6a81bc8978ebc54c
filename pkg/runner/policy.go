package runner

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// BadWorkspace is the type of the error for a workspace that cannot be confined as it stands.
const BadWorkspace fault.Type = "BAD_WORKSPACE"

// withWorkspace grants the run its directory, entry by entry, so that the lock and the record stay invisible.
func withWorkspace(r *run) error {
	t := r.turn
	settings, err := t.ws.Settings()
	if err != nil {
		return err
	}
	r.policy.Path, r.policy.Home = settings.Path, filepath.Join(r.dir, workspace.Home)
	r.policy.Private = []string{t.config.Dir, t.config.StateDir, t.config.Home}
	r.policy.Processes, r.policy.RAM, r.policy.FileSize = r.def.Processes, r.def.RAM, t.config.LargestFile
	if r.site != nil {
		return nil // the site has the grants
	}
	r.spec.Budget, r.sharedCost = settings.Budget.Name, settings.Budget.Cost

	if err := t.ws.Prepare(); err != nil {
		return err
	}
	entries, err := os.ReadDir(r.dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(r.dir, entry.Name())
		access := accessTo(name)
		if (access != sandbox.ReadOnly || name == workspace.Attachments) && !entry.IsDir() {
			return fault.New(BadWorkspace, "%s must be a directory, and not a link to one", path).Hint("move the directory there")
		}
		special := entry.Type()&^(os.ModeDir|os.ModeSymlink) != 0
		if !special && !workspace.Hidden(name) {
			r.grant(path, access)
		}
	}
	return err
}

func accessTo(entry string) sandbox.Access {
	switch entry {
	case workspace.Data, workspace.Home, workspace.Precursors:
		return sandbox.Writable
	case workspace.Calls:
		return sandbox.AgentsOnly
	}
	return sandbox.ReadOnly
}

func (r *run) grant(path string, access sandbox.Access) {
	grant := sandbox.Grant{Path: path, Access: access}
	if at := slices.IndexFunc(r.policy.Grants, func(g sandbox.Grant) bool { return g.Path == path }); at >= 0 {
		r.policy.Grants[at] = grant
		return
	}
	r.policy.Grants = append(r.policy.Grants, grant)
}

// writable lists the grants that commands may change.
func (r *run) writable() (paths []string) {
	for _, grant := range r.policy.Grants {
		if grant.Access == sandbox.Writable {
			paths = append(paths, grant.Path)
		}
	}
	return paths
}
