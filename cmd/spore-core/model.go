package main

import (
	"strings"

	"github.com/spore/spore/pkg/spore"
)

func init() { register("model", managing, "Show a spore's models, or switch to one.", &modelVerb{}) }

type modelVerb struct {
	Name  string `arg:"" default:"." help:"The spore."`
	Model string `arg:"" optional:"" help:"One of the models in its definition."`
}

func (v *modelVerb) Run(flags *globals, host *spore.Host) error {
	if v.Model != "" {
		switched, err := host.SetModel(v.Name, v.Model)
		if err != nil {
			return err
		}
		return reportDefined(flags, host, switched)
	}
	models, err := host.Models(v.Name)
	if err != nil {
		return err
	}
	lines := append([]string{"* " + models.Model}, models.Models...)
	for _, model := range models.Fallback {
		lines = append(lines, model+" (fallback)")
	}
	return flags.outcome(models, "%s", strings.Join(lines, "\n  "))
}
