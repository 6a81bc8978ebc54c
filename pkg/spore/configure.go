package spore

import (
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/sporangium"
)

// modelKey is the one setting that is kept in the default sporangium, not in config.json.
const modelKey = "model"

// ConfigKeys names the settings.
func (h *Host) ConfigKeys() []string { return append(h.Config.Keys(), modelKey) }

// ConfigGet returns the value in force: a string or a number, or nil if it is unset.
func (h *Host) ConfigGet(key string) (any, error) {
	if key != modelKey {
		return h.Config.Get(key)
	}
	model, err := h.configuredModel()
	if model == "" {
		return nil, err
	}
	return model, nil
}

// ConfigSet stores a setting. Like every method that changes h.Config, it must not overlap other calls on h.
func (h *Host) ConfigSet(key, value string) error {
	if key != modelKey {
		return h.Config.Set(key, value)
	}
	model, err := h.typedModel(value)
	if err != nil {
		return err
	}
	return sporangium.EditDefault(h.Config.Dir, func(path string, text []byte) ([]byte, error) {
		return frontmatter.Set(path, text, modelKey, model)
	})
}

// ConfigRemove puts a setting back to its default.
func (h *Host) ConfigRemove(key string) error {
	if key != modelKey {
		return h.Config.Remove(key)
	}
	// A model written into config.json by hand makes that file invalid, so it goes too.
	_ = h.Config.Remove(key)
	return sporangium.EditDefault(h.Config.Dir, func(path string, text []byte) ([]byte, error) {
		return frontmatter.Remove(path, text, modelKey)
	})
}
