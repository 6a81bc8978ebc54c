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

// CheckGuest refuses a third-party agent or an environment that this machine does not know. Either name may be empty.
func CheckGuest(cfg *config.Config, agent, environment string) (err error) {
	if agent != "" && agent != definition.OwnAgent {
		_, err = guest.Load(cfg.Dir, agent)
	}
	if err == nil && environment != "" {
		_, err = toolchain.Find(cfg, environment, filepath.SplitList(os.Getenv("PATH")))
	}
	return err
}

// ModelForAgent returns a model that a project's third-party agent can use, if it cannot use usual. An empty usual means the
// default model. The result is "" if no change is needed, or if no model fits.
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
