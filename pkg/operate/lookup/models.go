package lookup

import (
	"slices"

	"github.com/spore/spore/pkg/config"
)

// Models is what a spore runs on, and what it may switch to.
type Models struct {
	Model    string   `json:"model"`
	Models   []string `json:"models"`
	Fallback []string `json:"fallback"`
}

// ModelsOf reads a spore's models.
func ModelsOf(cfg *config.Config, name string) (Models, error) {
	_, d, err := Definition(cfg, name)
	if err != nil {
		return Models{}, err
	}
	others := slices.DeleteFunc(append([]string{}, d.Models...), func(model string) bool { return model == d.Model })
	return Models{Model: d.Model, Models: others, Fallback: append([]string{}, d.Fallback...)}, nil
}

// ModelsOffered is like ModelsOf, but for a conversation it adds the models of its spore.
func ModelsOffered(cfg *config.Config, name string) (Models, error) {
	own, err := ModelsOf(cfg, name)
	if ws, unknown := Workspace(cfg, name); err == nil && unknown == nil && ws.Name == name && ws.IsConversation() {
		lead, _ := ModelsOf(cfg, ws.Lead().Name)
		for _, model := range append([]string{lead.Model}, lead.Models...) {
			if model != "" && model != own.Model && !slices.Contains(own.Models, model) {
				own.Models = append(own.Models, model)
			}
		}
	}
	return own, err
}
