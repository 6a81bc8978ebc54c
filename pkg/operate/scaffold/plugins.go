package scaffold

import (
	"slices"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/plugin"
)

// PluginReady returns the first reason why a turn could not use these plugins, or nil.
func PluginReady(cfg *config.Config, names ...string) error {
	for _, name := range names {
		p, err := (plugin.Store{Config: cfg}).Use(name)
		for i := 0; err == nil && i < len(p.Sources); i++ {
			_, err = cfg.PluginSource(p.Sources[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addPlugins adds plugins to a definition. They must be installed, but can be allowed later.
func addPlugins(cfg *config.Config, file string, text []byte, named, more []string) ([]byte, error) {
	for _, name := range more {
		if _, err := (plugin.Store{Config: cfg}).Open(name); err != nil {
			return nil, err
		}
		if !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	return frontmatter.SetList(file, text, "plugins", named)
}
