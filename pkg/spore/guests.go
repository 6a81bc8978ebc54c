package spore

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/guest"
)

// CheckGuest refuses an agent or an environment that this machine does not know. Either may be empty.
func (h *Host) CheckGuest(agent, environment string) (err error) {
	if agent != "" && agent != definition.OwnAgent {
		_, err = guest.Load(h.Config.Dir, agent)
	}
	if err == nil && environment != "" {
		_, err = toolchain.Find(h.Config, environment, filepath.SplitList(os.Getenv("PATH")))
	}
	return err
}

// modelFor gives a model that a project's agent can talk to, where the usual one, or else the default, will not do. Otherwise it is empty.
func (h *Host) modelFor(agent, root, usual string) string {
	if file, _ := spens.Load(root, ""); file != nil {
		agent = cmp.Or(agent, file.Agent)
	}
	template, err := guest.Load(h.Config.Dir, agent)
	if err != nil {
		return ""
	}
	if usual == "" {
		usual, _ = h.DefaultModel()
	}
	if route, err := h.Config.Route(usual, root); err != nil || template.Speaks(route) == nil {
		return ""
	}
	for _, provider := range h.Config.Providers() {
		if route, err := h.Config.Route(provider.UsualModel(), root); err == nil && template.Speaks(route) == nil {
			return route.Model
		}
	}
	return ""
}

// withGuestFields writes an agent and an environment, where they are set, into a definition.
func withGuestFields(text []byte, options HereOptions) (_ []byte, err error) {
	for _, field := range [][2]string{{"agent", options.Agent}, {"environment", options.Environment}} {
		if err == nil && field[1] != "" {
			text, err = frontmatter.Set(workspace.Definition, text, field[0], field[1])
		}
	}
	return text, err
}
