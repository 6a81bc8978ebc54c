package scaffold

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/runner/guest"
)

// CheckGuest refuses an agent or an environment that this machine does not know. Either may be empty.
func CheckGuest(cfg *config.Config, agent, environment string) (err error) {
	if agent != "" && agent != definition.OwnAgent {
		_, err = guest.Load(cfg.Dir, agent)
	}
	if err == nil && environment != "" {
		_, err = toolchain.Find(cfg, environment, filepath.SplitList(os.Getenv("PATH")))
	}
	return err
}

// ModelForAgent gives a model that a project's agent can talk to, where the usual one, or else the default, will not do. Otherwise it is empty.
func ModelForAgent(cfg *config.Config, agent, root, usual string) string {
	if file, _ := spens.Load(context.Background(), root, ""); file != nil {
		agent = cmp.Or(agent, file.Agent)
	}
	template, err := guest.Load(cfg.Dir, agent)
	if err != nil {
		return ""
	}
	if usual == "" {
		usual, _ = DefaultModel(cfg)
	}
	if route, err := cfg.Route(usual, root); err != nil || template.Speaks(route) == nil {
		return ""
	}
	for _, provider := range cfg.Providers() {
		if route, err := cfg.Route(provider.UsualModel(), root); err == nil && template.Speaks(route) == nil {
			return route.Model
		}
	}
	return ""
}
