package editor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/pkg/spore"
)

// SessionEfforts gives a session's effort, and the levels that its model has. A model that does not reason has none.
func SessionEfforts(host *spore.Host, name string) (current string, levels []string) {
	ws, err := host.Workspace(name)
	if err != nil {
		return "", nil
	}
	def, err := thread.Load(ws)
	if err != nil {
		return "", nil
	}
	model, _ := host.Config.Price(def.Model)
	if levels = price.Efforts; model.Reasons() {
		levels = strings.Fields(model.Efforts)
	} else if model.Efforts != "" || strings.HasPrefix(def.Model, "script/") {
		return "", nil
	}
	if def.Effort != "" {
		def.Effort = model.Nearest(def.Effort)
	}
	return cmp.Or(string(def.Effort), definition.Default), slices.Concat([]string{definition.Default}, levels)
}

// SetSessionEffort holds from the session's next turn. For a thread, it leaves the project's definition alone.
func SetSessionEffort(host *spore.Host, name, effort string) error {
	if _, err := definition.ParseEffort(effort); err != nil {
		return fault.New(fault.Usage, "effort: %w", err)
	}
	ws, err := host.Workspace(name)
	if err != nil {
		return err
	}
	if thread.Is(ws) {
		return thread.Refresh(ws, func(choices *thread.Choices) { choices.Fixed["effort"] = effort })
	}
	_, err = scaffold.Revise(host.Config, ws, func(path string, text []byte) ([]byte, error) {
		return frontmatter.Set(path, text, "effort", effort)
	})
	return err
}
