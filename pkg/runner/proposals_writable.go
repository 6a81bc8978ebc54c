package runner

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// refuseWritable refuses paths that any agent could change. A person who approves the command would not see such a change.
func refuseWritable(settings *config.Config, paths []string) error {
	home, err := filepath.EvalSymlinks(settings.Home)
	if err != nil {
		return err
	}
	// A conversation may have been lent more than its spore.
	spores, err := workspace.ListAll(home)
	oneOffs, oneOffsErr := workspace.ListOneOffs(home)
	if err = cmp.Or(err, oneOffsErr); err != nil {
		return err
	}
	for _, ws := range oneOffs {
		if _, running := ws.Holder(); running {
			spores = append(spores, ws)
		}
	}
	writable := []string{home}
	for _, ws := range spores {
		writable = append(writable, ws.Dir)
		if def, err := definition.Load(ws.Path(workspace.Definition)); err == nil { // a broken spore runs no agent
			for _, grant := range def.Writes {
				if root, err := hostdir.Resolve(grant.Path, settings); err == nil {
					writable = append(writable, root)
				}
			}
		}
	}
	for _, path := range paths {
		// Each directory on the way counts, since a link in it could be replaced.
		for part := path; part != "/"; part = filepath.Dir(part) {
			resolved, _ := filepath.EvalSymlinks(part)
			if slices.ContainsFunc(writable, func(root string) bool { return strings.HasPrefix(resolved+"/", root+"/") }) {
				return fault.New(fault.Denied, "the action depends on %s, which an agent can write", path).Hint("the action's owner has to move that to a place that no spore can write")
			}
		}
	}
	return nil
}
