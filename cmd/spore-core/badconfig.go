package main

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/spore"
)

// despiteBadConfig runs a verb that stops work, which a typo in the configuration must not prevent. If config.json cannot be
// read, it acts on the default home and still fails, since the spores may live elsewhere.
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
