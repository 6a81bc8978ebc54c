// Package settings reads and changes what spore config and spore provider show.
package settings

import (
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/operate/scaffold"
)

// ModelKey is the one setting that is kept in the default sporangium, not in config.json.
const ModelKey = "model"

// Keys names the settings.
func Keys(cfg *config.Config) []string { return append(cfg.Keys(), ModelKey) }

// Get returns the value in force: a string or a number, or nil if it is unset.
func Get(cfg *config.Config, key string) (any, error) {
	if key != ModelKey {
		return cfg.Get(key)
	}
	model, err := scaffold.ConfiguredModel(cfg)
	if model == "" {
		return nil, err
	}
	return model, nil
}

// Set stores a setting. It changes cfg, so it must not overlap another use of cfg.
func Set(cfg *config.Config, key, value string) error {
	if key != ModelKey {
		return cfg.Set(key, value)
	}
	model, err := scaffold.CheckModel(cfg, value)
	if err != nil {
		return err
	}
	return sporangium.EditDefault(cfg.Dir, func(path string, text []byte) ([]byte, error) {
		return frontmatter.Set(path, text, ModelKey, model)
	})
}

// Remove puts a setting back to its default.
func Remove(cfg *config.Config, key string) error {
	if key != ModelKey {
		return cfg.Remove(key)
	}
	// A model written into config.json by hand makes that file invalid, so remove it there too.
	_ = cfg.Remove(key)
	return sporangium.EditDefault(cfg.Dir, func(path string, text []byte) ([]byte, error) {
		return frontmatter.Remove(path, text, ModelKey)
	})
}
