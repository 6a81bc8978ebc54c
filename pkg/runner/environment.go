package runner

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// environment returns the variables of every command, before a call adds its own.
func (r *run) environment() []string {
	env := withLibraryPaths(slices.Concat(r.box.Env(), r.plan.Env, r.tools.Env, r.plan.PassedEnv), r.plan.Libraries)
	if len(r.plan.Lent) > 0 {
		env = append(env, inspection.GitEnv(r.box.Dir)...)
	}
	env = append(env, door.PathVariable+"="+filepath.Join(r.box.Dir, "door"))
	env = append(env, r.network.link.Env()...)
	for _, name := range r.plan.Programs {
		env = append(env, "SPORE_"+strings.ToUpper(name)+"="+filepath.Join(r.box.Dir, name))
	}
	return env
}

// withLibraryPaths puts the libraries first on each search path.
func withLibraryPaths(env, libraries []string) []string {
	if len(libraries) == 0 {
		return env
	}
	for variable, below := range map[string]string{"PATH": "bin", "PYTHONPATH": "python", "NODE_PATH": "node_modules"} {
		var dirs []string
		for _, dir := range libraries {
			dirs = append(dirs, filepath.Join(dir, below))
		}
		env = slices.DeleteFunc(env, func(assignment string) bool {
			earlier, same := strings.CutPrefix(assignment, variable+"=")
			if same {
				dirs = append(dirs, earlier)
			}
			return same
		})
		env = append(env, variable+"="+strings.Join(dirs, ":"))
	}
	return env
}
