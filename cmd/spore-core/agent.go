package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/fault"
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
	Add envAdd `cmd:"" help:"Install a toolchain with micromamba, or add one that you already have."`
	Rm  envRm  `cmd:"" help:"Forget an environment. Its files stay, unless spore installed them."`
}

type envLs struct{}

func (envLs) Run(flags *globals, host *spore.Host) error {
	if flags.JSON {
		return cli.JSON(catalog.Environments(host.Config))
	}
	return printEnvironments(catalog.Environments(host.Config))
}

type envAdd struct {
	Environment string   `arg:"" help:"The name that a definition gives under environment, such as node-22, python-3.12 or documents."`
	Dir         string   `arg:"" optional:"" help:"Use the toolchain in this directory, which has a bin/, and install nothing. Agents that use it can read the whole directory."`
	With        []string `sep:"none" placeholder:"PACKAGE" help:"A conda package to install as well. Repeat it for more."`
	Channel     string   `placeholder:"NAME|URL" help:"The conda channel to install from, in place of conda-forge."`
}

func (v *envAdd) Run(flags *globals, host *spore.Host) error {
	added, err := v.add(host.Config)
	if err != nil {
		return err
	}
	return flags.outcome(added, "%s is ready; to put %s first on a spore's PATH, add the line environment: %[1]s", added.Name, added.Bin())
}

func (v *envAdd) add(settings *config.Config) (toolchain.Environment, error) {
	switch {
	case v.Dir == "":
		order := toolchain.Order{Name: v.Environment, With: v.With, Channel: cmp.Or(v.Channel, "conda-forge"), Progress: os.Stderr}
		return toolchain.Install(settings, order, filepath.SplitList(os.Getenv("PATH")))
	case len(v.With) > 0 || v.Channel != "":
		return toolchain.Environment{}, fault.New(fault.Usage, "--with and --channel are for installing, and a directory is used as it is").Hint("leave out one or the other")
	}
	return toolchain.Add(settings, v.Environment, v.Dir)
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
