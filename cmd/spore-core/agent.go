package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/operate/catalog"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("agent", machine, "List the third-party agents and the environments, and what is missing.", &agentVerb{})
	register("env", machine, "Name a toolchain, for a definition's environment field.", &envVerb{})
}

type agentVerb struct {
	Ls agentLs `cmd:"" default:"1" help:"List the agents and the environments."`
}

type agentLs struct{}

func (agentLs) Run(flags *globals, host *spore.Host) error {
	agents, environments := catalog.Agents(host.Config), catalog.Environments(host.Config)
	if flags.JSON {
		return cli.JSON(map[string]any{"agents": agents, "environments": environments})
	}
	table := uncutTable("AGENT", "APIS", "PROGRAM")
	for _, agent := range agents {
		var apis []string
		for _, api := range agent.APIs {
			apis = append(apis, string(api))
		}
		table.Add(agent.Name, strings.Join(apis, ", "), cmp.Or(agent.Program, agent.Problem))
	}
	if err := table.Print(os.Stdout); err != nil {
		return err
	}
	fmt.Println()
	return printEnvironments(environments)
}

func printEnvironments(environments []catalog.Environment) error {
	table := uncutTable("ENVIRONMENT", "PREFIX")
	for _, e := range environments {
		table.Add(e.Name, cmp.Or(e.Problem, e.Dir))
	}
	return table.Print(os.Stdout)
}

type envVerb struct {
	Ls  envLs  `cmd:"" default:"1" help:"List the environments."`
	Add envAdd `cmd:"" help:"Name the prefix of a toolchain: a directory with a bin, as conda, mise, nvm and Nix make."`
	Rm  envRm  `cmd:"" help:"Forget an environment. Its files stay."`
}

type envLs struct{}

func (envLs) Run(flags *globals, host *spore.Host) error {
	if flags.JSON {
		return cli.JSON(catalog.Environments(host.Config))
	}
	return printEnvironments(catalog.Environments(host.Config))
}

type envAdd struct {
	Environment string `arg:"" help:"The name that a definition gives under environment."`
	Dir         string `arg:"" help:"The prefix. Agents that use it can read all of it."`
}

func (v *envAdd) Run(flags *globals, host *spore.Host) error {
	added, err := toolchain.Add(host.Config, v.Environment, v.Dir)
	if err != nil {
		return err
	}
	return flags.outcome(added, "added %s; a spore gets %s first on PATH with environment: %[1]s", added.Name, added.Bin())
}

type envRm struct {
	Environment string `arg:"" help:"The environment."`
}

func (v *envRm) Run(flags *globals, host *spore.Host) error {
	if err := toolchain.Remove(host.Config, v.Environment); err != nil {
		return err
	}
	return flags.removed(v.Environment)
}
