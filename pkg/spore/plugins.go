package spore

import (
	"slices"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/fault"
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
	Problem *Error `json:"problem,omitempty"`
}

// Plugins is where plugins are added, allowed and removed.
func (h *Host) Plugins() plugin.Store { return plugin.Store{Config: h.Config} }

// Plugin says what a plugin gives, and what is wrong with it.
func (h *Host) Plugin(name string) (PluginStatus, error) {
	installed, err := h.Plugins().Open(name)
	if fault.Is(err, plugin.Unknown) {
		return PluginStatus{}, err
	}
	if err != nil {
		return PluginStatus{Plugin: plugin.Plugin{Name: name}, State: PluginBroken, Problem: fault.From(err, fault.Usage)}, nil
	}
	allowed, err := h.Config.Allowances()
	if err != nil {
		return PluginStatus{}, err
	}
	installed.Values = allowed[name].Settings
	status := PluginStatus{Plugin: *installed, State: PluginAllowed}
	switch err := h.pluginReady(name); {
	case fault.Is(err, plugin.NotAllowed):
		status.State = PluginNotAllowed
	case fault.Is(err, plugin.Changed):
		status.State = PluginChanged
		fallthrough
	default:
		status.Problem = fault.From(err, fault.Usage)
	}
	return status, nil
}

// pluginReady gives the first reason that a turn could not have these plugins.
func (h *Host) pluginReady(names ...string) error {
	for _, name := range names {
		p, err := h.Plugins().Use(name)
		for i := 0; err == nil && i < len(p.Sources); i++ {
			_, err = h.Config.PluginSource(p.Sources[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addPlugins names more plugins in a definition. They must exist, but can be allowed later.
func (h *Host) addPlugins(file string, text []byte, named, more []string) ([]byte, error) {
	for _, name := range more {
		if _, err := h.Plugins().Open(name); err != nil {
			return nil, err
		}
		if !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	return frontmatter.SetList(file, text, "plugins", named)
}
