package scaffold

import (
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/config/sporangium/sporangiumdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// DefaultModel is the model of a new spore that names none. It is the default sporangium's model, or else the usual model of
// the first provider that has a key.
func DefaultModel(cfg *config.Config) (string, error) {
	if model, err := ConfiguredModel(cfg); model != "" || err != nil {
		return model, err
	}
	for _, provider := range cfg.Providers() {
		if model := provider.UsualModel(); model != "" && cfg.KeyName(provider) != "" {
			return model, nil
		}
	}
	return "", fault.New(fault.NoModel, "no model is set").
		Hint("run spore setup or spore config set model PROVIDER/ID, give --model, or export a key such as ANTHROPIC_API_KEY")
}

// ConfiguredModel is the model that the default sporangium names, if any.
func ConfiguredModel(cfg *config.Config) (string, error) {
	_, parsed, err := DefaultDefinition(cfg)
	if err != nil {
		return "", err
	}
	return parsed.Model, nil
}

// DefaultDefinition is the spore.cmk of the default sporangium, and where that comes from.
func DefaultDefinition(cfg *config.Config) (origin string, parsed *definition.Definition, err error) {
	template, err := sporangium.Open(cfg.Dir, sporangiumdir.Default)
	if err != nil {
		return "", nil, err
	}
	origin, text, err := template.Read(workspace.Definition)
	if err != nil {
		return "", nil, err
	}
	parsed, err = definition.ParseTemplate(origin, text)
	return origin, parsed, err
}

// WrittenModel finds the model even in a definition that is otherwise wrong.
func WrittenModel(name string, text []byte) string { return frontmatter.Written(name, text, "model") }

// CheckModel checks a model that a person typed. It accepts a missing key, which may be set only where turns run.
func CheckModel(cfg *config.Config, model string) (string, error) {
	model, err := config.AbsoluteModel(strings.TrimSpace(model))
	if err != nil {
		return "", err
	}
	if _, err := cfg.Route(model, ""); err != nil && !fault.Is(err, fault.MissingKey) {
		return "", err
	}
	return model, nil
}
