package main

import (
	"github.com/spore/spore/pkg/operate/maintain"
	"github.com/spore/spore/pkg/spore"
)

func init() {
	register("remake", managing, "Give a spore an empty record. Its definition and files stay, and its old record is set aside.", &remakeVerb{})
}

type remakeVerb struct {
	Name string `arg:"" help:"The spore."`
}

func (v *remakeVerb) Run(flags *globals, host *spore.Host) error {
	aside, err := maintain.Remake(host, v.Name)
	if err != nil {
		return err
	}
	return flags.outcome(map[string]string{"remade": v.Name, "aside": aside}, "remade %s; its old record is in %s", v.Name, aside)
}
