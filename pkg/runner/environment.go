package runner

import (
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/toolspec"
)

// utf8Locale means the same as LANG=C.UTF-8, which would have every program load eleven more files that change nothing.
const utf8Locale = "LC_CTYPE=C.UTF-8"

// withEnvironment builds the commands' environment by name. Nothing is inherited.
func withEnvironment(r *run) error {
	passed, err := r.turn.config.PassEnv(r.def.Env)
	r.env = append(variables(r.turn.config, "TZ"), "HOME="+r.policy.Home, utf8Locale, "TERM=dumb", "SPORE_WORKSPACE="+r.dir,
		"EMAIL=spore@localhost") // git's last resort, without which it will not commit
	r.env = append(r.env, r.modelVariables()...)
	r.onReady = append(r.onReady, func() error {
		r.env = append(append(r.box.Env(), r.env...), passed...)
		return nil
	})
	r.beforeCall = append(r.beforeCall, func(c *call) error {
		if c.Name == toolspec.Exec {
			c.env = append(c.env, r.scratchCaches()...)
		}
		return nil
	})
	return err
}

// scratchCaches is for a command that cannot write $HOME. It moves only the caches without which a tool fails,
// since others hold what tools need to read, such as models and browsers.
func (r *run) scratchCaches() (env []string) {
	for _, name := range []string{"GOCACHE", "npm_config_cache", "UV_CACHE_DIR"} {
		if !slices.ContainsFunc(r.env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			env = append(env, name+"="+r.box.Tmp+"/.cache/"+name)
		}
	}
	return env
}

// modelVariables only inform. A spore's own commands get no MODEL, which a project's Makefile might take for its own.
func (r *run) modelVariables() []string {
	if r.parent != nil {
		return []string{"MODEL=" + r.def.Model}
	}
	var aliases []string
	for _, alias := range slices.Sorted(maps.Keys(r.def.CellModels)) {
		aliases = append(aliases, alias+"="+r.def.CellModels[alias])
	}
	if aliases == nil {
		return nil
	}
	return []string{"SPORE_CELL_MODELS=" + strings.Join(aliases, ",")}
}
