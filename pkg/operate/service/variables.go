package service

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/mcpfile"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// OnlyInShell returns an error that names the variables which a service needs, but which only this process has. It returns
// nil if there are none.
func OnlyInShell(cfg *config.Config, serviceName string) *fault.Error {
	needed := slices.Concat(proxyVariables(cfg), serverVariables(cfg, serviceName))
	spores, _ := workspace.List(cfg.Home)
	for _, ws := range spores {
		if def, err := definition.Load(ws.Path(workspace.Definition)); err == nil {
			needed = append(needed, turnVariables(cfg, def)...)
		}
	}
	slices.Sort(needed)
	missing := slices.DeleteFunc(slices.Compact(needed), func(name string) bool { return os.Getenv(name) == "" || cfg.Stored(name) })
	if len(missing) == 0 {
		return nil
	}
	return fault.New(fault.MissingKey, "only this shell has %s, which a service would not get", strings.Join(missing, ", ")).
		Hint("add a line of NAME=VALUE for each to %s", cfg.EnvironmentPath())
}

// turnVariables returns the variables that a turn would read. It ignores what cannot be read, because that fails in a shell
// too, and spore show says why.
func turnVariables(cfg *config.Config, def *definition.Definition) []string {
	needed := slices.Clone(def.Env)
	for _, model := range def.AllModels() {
		name, _, _ := definition.SplitModel(model)
		if provider, err := cfg.Provider(name); err == nil && !slices.ContainsFunc(provider.KeyNames(), cfg.Stored) {
			needed = append(needed, provider.KeyNames()...)
		}
		needed = append(needed, cfg.AccessVariables(name)...)
	}
	return append(needed, cfg.VariablesOf(func(c *config.Config) {
		_, _ = c.Sources(def.Sources)
		servers, _ := mcpfile.Own(c, def.MCP)
		for _, server := range servers {
			if !server.Disabled {
				_, _ = server.Fill(c, "/")
			}
		}
		if def.Memory.Embedding != "" {
			_, _ = c.VectorStore()
		}
		for _, name := range def.Plugins {
			if p, err := (plugin.Store{Config: cfg}).Use(name); err == nil {
				for _, given := range p.Sources {
					_, _ = c.PluginSource(given)
				}
			}
		}
	})...)
}

// proxyVariables returns the proxy variables that a service needs. It leaves out one that is stored in either upper or lower
// case, and NO_PROXY if there is no proxy.
func proxyVariables(cfg *config.Config) []string {
	names := strings.Fields(egress.BrokerVariables)
	proxied := slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(strings.ToUpper(name), "HTTP") && cfg.Env(name) != ""
	})
	return slices.DeleteFunc(names, func(name string) bool {
		return cfg.Stored(strings.ToUpper(name)) || cfg.Stored(strings.ToLower(name)) || strings.EqualFold(name, "NO_PROXY") && !proxied
	})
}

// serverVariables returns the variables that a service itself needs. Every service needs the secrets of the addresses,
// because any turn that it starts may send an answer.
func serverVariables(cfg *config.Config, serviceName string) (needed []string) {
	needed = destination.Variables(cfg)
	if serviceName == API {
		for _, name := range []string{config.APIFile, config.HooksFile} {
			file, _ := cfg.ServerFile(name)
			needed = slices.AppendSeq(needed, maps.Keys(file.Stored))
		}
	}
	return needed
}
