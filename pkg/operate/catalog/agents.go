// Package catalog lists what a spore can be given: sporangia, agents, environments, plugins, skills and libraries.
package catalog

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/runner/guest"
)

// Agent is a third-party agent, and whether a new spore could find its program.
type Agent struct {
	guest.Template
	// Either Program or Problem is set.
	Program string `json:"program,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Agents lists the built-in agents and the user's.
func Agents(cfg *config.Config) (all []Agent) {
	private := []string{cfg.Dir, cfg.StateDir, cfg.Home}
	for _, name := range guest.Names(cfg.Dir) {
		template, err := guest.Load(cfg.Dir, name)
		if err != nil {
			all = append(all, Agent{Template: guest.Template{Name: name}, Problem: err.Error()})
			continue
		}
		agent := Agent{Template: *template}
		if agent.Program, err = template.Find(filepath.SplitList(os.Getenv("PATH")), private); fault.Is(err, fault.AgentNotInstalled) {
			agent.Problem = strings.TrimSuffix("missing: "+template.Install, ": ")
		} else if err != nil {
			agent.Problem = err.Error()
		}
		all = append(all, agent)
	}
	return all
}

// Environment is a toolchain. Problem is set if it cannot be used.
type Environment struct {
	toolchain.Environment
	Problem string `json:"problem,omitempty"`
}

// Environments lists the toolchains that the user has added, and the well-known ones.
func Environments(cfg *config.Config) (all []Environment) {
	for _, name := range toolchain.Names(cfg) {
		found, err := toolchain.Find(cfg, name, filepath.SplitList(os.Getenv("PATH")))
		all = append(all, Environment{Environment: found})
		if last := &all[len(all)-1]; err != nil && found.Added {
			last.Problem = err.Error()
		} else if err != nil {
			last.Name, last.Problem = name, "missing: "+toolchain.Remedy(name)
		}
	}
	return all
}
