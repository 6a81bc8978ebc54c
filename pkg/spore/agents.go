package spore

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/runner/guest"
)

// Agent is a third-party agent, as a spore that was defined now would find it.
type Agent struct {
	guest.Template
	// Either Program or Problem is set.
	Program string `json:"program,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Agents lists the built-in agents and the user's.
func (h *Host) Agents() (all []Agent) {
	private := []string{h.Config.Dir, h.Config.StateDir, h.Config.Home}
	for _, name := range guest.Names(h.Config.Dir) {
		template, err := guest.Load(h.Config.Dir, name)
		if err != nil {
			all = append(all, Agent{Template: guest.Template{Name: name}, Problem: err.Error()})
			continue
		}
		agent := Agent{Template: *template}
		if agent.Program, err = template.Find(filepath.SplitList(os.Getenv("PATH")), private); fault.Is(err, guest.NotInstalled) {
			agent.Problem = strings.TrimSuffix("missing: "+template.Install, ": ")
		} else if err != nil {
			agent.Problem = err.Error()
		}
		all = append(all, agent)
	}
	return all
}

// Environment is a toolchain, or why there is none of that name.
type Environment struct {
	toolchain.Environment
	Problem string `json:"problem,omitempty"`
}

// Environments lists those that the user has added, and the usual ones.
func (h *Host) Environments() (all []Environment) {
	for _, name := range toolchain.Names(h.Config) {
		found, err := toolchain.Find(h.Config, name, filepath.SplitList(os.Getenv("PATH")))
		all = append(all, Environment{Environment: found})
		if last := &all[len(all)-1]; err != nil && found.Added {
			last.Problem = err.Error()
		} else if err != nil {
			last.Name, last.Problem = name, "missing: spore env add "+name+" DIR"
		}
	}
	return all
}
