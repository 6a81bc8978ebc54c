package spore

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
)

// Models reads a spore's models.
func (h *Host) Models(name string) (Models, error) { return lookup.ModelsOf(h.Config, name) }

// SetModel switches a spore, from its next turn, to one of its models. The one that it leaves takes
// that one's place in the list, so that it can switch back.
func (h *Host) SetModel(name, model string) (Defined, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return Defined{}, err
	}
	if thread.Is(ws) {
		return h.setThreadModel(ws, model)
	}
	return scaffold.Revise(h.Config, ws, func(path string, text []byte) ([]byte, error) {
		d, err := definition.Parse(path, text)
		if err != nil || d.Model == model {
			return text, err
		}
		i := slices.Index(d.Models, model)
		if i < 0 {
			return nil, notOffered(ws, d.Model, d.Models, model)
		}
		if !slices.Contains(d.Models, d.Model) {
			d.Models[i] = d.Model
			if text, err = frontmatter.SetList(path, text, "models", d.Models); err != nil {
				return nil, err
			}
		}
		return frontmatter.Set(path, text, "model", model)
	})
}

func notOffered(ws workspace.Workspace, present string, others []string, model string) error {
	refusal := fault.New(fault.ModelNotOffered, "%s offers %s, and not %.80q", ws.Name, strings.Join(append([]string{present}, others...), ", "), model)
	if file := thread.StandIn(ws); file != "" {
		return refusal.Hint("add it to models in %s", file)
	}
	return refusal.Hint("add it to models with spore edit %s", ws.Lead().Name)
}
