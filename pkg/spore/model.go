package spore

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// The refusals over a model.
const (
	NoModel         fault.Type = "NO_MODEL"
	ModelNotOffered fault.Type = "MODEL_NOT_OFFERED"
)

// DefaultModel is what a new spore runs on unless it says: the default sporangium's model, or else the
// usual one of the first provider that has a key.
func (h *Host) DefaultModel() (string, error) {
	if model, err := h.configuredModel(); model != "" || err != nil {
		return model, err
	}
	for _, provider := range h.Config.Providers() {
		if model := provider.UsualModel(); model != "" && h.Config.KeyName(provider) != "" {
			return model, nil
		}
	}
	return "", fault.New(NoModel, "no model is set").
		Hint("run spore setup or spore config set model PROVIDER/ID, give --model, or export a key such as ANTHROPIC_API_KEY")
}

func (h *Host) configuredModel() (string, error) {
	template, err := sporangium.Open(h.Config.Dir, sporangium.Default)
	if err != nil {
		return "", err
	}
	origin, text, err := template.Read(workspace.Definition)
	if err != nil {
		return "", err
	}
	parsed, err := definition.ParseTemplate(origin, text)
	if err != nil {
		return "", err
	}
	return parsed.Model, nil
}

// writtenModel finds the model even in a definition that is otherwise wrong.
func writtenModel(name string, text []byte) string { return frontmatter.Written(name, text, "model") }

// typedModel checks a model that a person typed. A missing key is let pass, as it may be set where turns run.
func (h *Host) typedModel(model string) (string, error) {
	model, err := config.AbsoluteModel(strings.TrimSpace(model))
	if err != nil {
		return "", err
	}
	if _, err := h.Config.Route(model, ""); err != nil && !fault.Is(err, config.MissingKey) {
		return "", err
	}
	return model, nil
}

// Models is what a spore runs on, and what it may switch to.
type Models struct {
	Model    string   `json:"model"`
	Models   []string `json:"models"`
	Fallback []string `json:"fallback"`
}

// Models reads a spore's models.
func (h *Host) Models(name string) (Models, error) {
	_, d, err := h.load(name)
	if err != nil {
		return Models{}, err
	}
	others := slices.DeleteFunc(append([]string{}, d.Models...), func(model string) bool { return model == d.Model })
	return Models{Model: d.Model, Models: others, Fallback: append([]string{}, d.Fallback...)}, nil
}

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
	return h.revise(ws, func(path string, text []byte) ([]byte, error) {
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
	refusal := fault.New(ModelNotOffered, "%s offers %s, and not %.80q", ws.Name, strings.Join(append([]string{present}, others...), ", "), model)
	if file := thread.StandIn(ws); file != "" {
		return refusal.Hint("add it to models in %s", file)
	}
	return refusal.Hint("add it to models with spore edit %s", ws.Lead().Name)
}
