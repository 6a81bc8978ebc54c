package spore

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
)

// Models reads a spore's models.
func (h *Host) Models(name string) (Models, error) { return lookup.ModelsOf(h.Config, name) }

// SetModel switches a spore to another of its models, from its next turn. The old model takes the new one's place in the list,
// so that the spore can switch back. For SPORE@NAME, only that conversation switches.
func (h *Host) SetModel(name, model string) (Defined, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return Defined{}, err
	}
	if ws.IsConversation() {
		if model, err = h.checkOffered(ws, model); err == nil {
			err = choice.Refresh(ws, func(choices *choice.Choices) { choices.Model = model })
		}
		return scaffold.Describe(h.Config, ws, model, true), err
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

// checkOffered checks that the spore offers a model to its conversations.
func (h *Host) checkOffered(ws workspace.Workspace, model string) (string, error) {
	offered, err := lookup.ModelsOffered(h.Config, ws.Name)
	if err != nil {
		return "", err
	}
	if model != offered.Model && !slices.Contains(offered.Models, model) {
		return "", notOffered(ws, offered.Model, offered.Models, model)
	}
	return scaffold.CheckModel(h.Config, model)
}

func notOffered(ws workspace.Workspace, present string, others []string, model string) error {
	refusal := fault.New(fault.ModelNotOffered, "%s offers %s, and not %.80q", ws.Name, strings.Join(append([]string{present}, others...), ", "), model)
	if file := choice.Of(ws).Config; file != "" {
		return refusal.Hint("add it to models in %s", file)
	}
	return refusal.Hint("add it to models with spore edit %s", ws.Lead().Name)
}
