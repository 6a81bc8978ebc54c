package catalog

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
)

// PluginState is whether spores can use a plugin.
type PluginState string

// The states of a plugin.
const (
	PluginAllowed    PluginState = "allowed"
	PluginNotAllowed PluginState = "not allowed"
	PluginChanged    PluginState = "changed"
	PluginBroken     PluginState = "broken"
)

// PluginStatus is a plugin as it is installed.
type PluginStatus struct {
	plugin.Plugin
	State PluginState `json:"state"`
	// Problem is why a turn that names it would be refused, other than that it is not allowed.
	Problem *fault.Error `json:"problem,omitempty"`
}

// Plugin returns what a plugin provides, and what is wrong with it.
func Plugin(cfg *config.Config, name string) (PluginStatus, error) {
	installed, err := (plugin.Store{Config: cfg}).Open(name)
	if fault.Is(err, fault.UnknownPlugin) {
		return PluginStatus{}, err
	}
	if err != nil {
		return PluginStatus{Plugin: plugin.Plugin{Name: name}, State: PluginBroken, Problem: fault.From(err, fault.Usage)}, nil
	}
	allowed, err := cfg.Allowances()
	if err != nil {
		return PluginStatus{}, err
	}
	installed.Values = allowed[name].Settings
	status := PluginStatus{Plugin: *installed, State: PluginAllowed}
	switch err := scaffold.PluginReady(cfg, name); {
	case fault.Is(err, fault.PluginNotAllowed):
		status.State = PluginNotAllowed
	case fault.Is(err, fault.PluginChanged):
		status.State = PluginChanged
		fallthrough
	default:
		status.Problem = fault.From(err, fault.Usage)
	}
	return status, nil
}
