package main

import (
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("upgrade", managing, "Bring a spore's reference.md up to the installed release.", &upgradeVerb{})
}

type upgradeVerb struct {
	Name string `arg:"" optional:"" help:"The spore."`
	All  bool   `help:"Upgrade every spore."`
}

func (v *upgradeVerb) Run(flags *globals, host *spore.Host) error {
	if v.All == (v.Name != "") {
		return fault.New(fault.Usage, "name one spore, or give --all")
	}
	if !v.All {
		return upgradeOne(flags, host, v.Name)
	}
	all, err := workspace.List(host.Config.Home)
	for _, ws := range all {
		if failure := upgradeOne(flags, host, ws.Name); failure != nil {
			cli.Notef("spore: %s: %s", ws.Name, failure)
			err = cli.Failed
		}
	}
	return err
}

func upgradeOne(flags *globals, host *spore.Host, name string) error {
	ws, err := host.Workspace(name)
	if err != nil {
		return err
	}
	changed, err := scaffold.Upgrade(host.Config, ws.Name)
	if err != nil {
		return err
	}
	line := "%s is up to date"
	if changed {
		line = "upgraded %s"
	}
	return flags.outcome(map[string]any{"name": ws.Name, "upgraded": changed}, line, ws.Name)
}
