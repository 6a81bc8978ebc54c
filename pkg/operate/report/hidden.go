package report

import (
	"context"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// Hidden lists the paths that a turn would hide in a definition's lent directories, if it began now. The definition may be
// nil.
func Hidden(ctx context.Context, cfg *config.Config, def *definition.Definition) ([]string, error) {
	if def == nil || len(def.All()) == 0 {
		return nil, nil
	}
	project, err := lentBy(cfg, def)
	if err != nil {
		return nil, err
	}
	// Like the check before a send, this must also work on a machine where only --unsafe turns can run.
	found, err := inspection.SurveyProject.Once(ctx, inspection.ProjectJob, true, project)
	slices.Sort(found.Hide)
	return slices.Compact(found.Hide), err
}

// HiddenValues returns the secrets that a turn would mask in a command's output.
func HiddenValues(ctx context.Context, cfg *config.Config, def *definition.Definition, shown inspection.Shown) ([]string, error) {
	project, err := lentBy(cfg, def)
	if err != nil || len(project.Dirs) == 0 {
		return nil, err
	}
	project.Watch = true
	helper := inspection.NewHelper(inspection.ProjectJob, true, nil)
	defer helper.Close()
	found, err := inspection.SurveyProject.Call(ctx, helper, project)
	if err != nil {
		return nil, err
	}
	earlier, err := inspection.FindNewSecrets.Call(ctx, helper, shown)
	return append(found.Secrets, earlier...), err
}

func lentBy(cfg *config.Config, def *definition.Definition) (inspection.Project, error) {
	project := inspection.Project{StateDir: cfg.StateDir}
	for _, grant := range def.All() {
		root, err := hostdir.Resolve(grant.Path, cfg)
		if err != nil {
			return project, err
		}
		project.Dirs = append(project.Dirs, inspection.Dir{Root: root, Hide: def.Hide})
	}
	return project, nil
}
