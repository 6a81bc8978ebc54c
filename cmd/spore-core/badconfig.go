package main

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/spore"
)

// despiteBadConfig runs a command that stops work, even if config.json cannot be read. In that case it acts on the default
// home and still fails, because the spores may live elsewhere.
func despiteBadConfig(stop func(*spore.Host) error) error {
	settings, flaw := config.LoadSettings()
	if flaw == nil {
		return stop(&spore.Host{Config: settings})
	}
	if defaults, err := config.Locate(); err == nil {
		_ = stop(&spore.Host{Config: defaults})
	}
	return flaw
}
