package main

import (
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/operate/trust"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("trust", managing, "Approve the current text of a project's .spens.config.json.", &trustVerb{})
}

type trustVerb struct {
	Dir    string `arg:"" optional:"" default:"." help:"The project's directory."`
	Config string `placeholder:"FILE" help:"Another file, as given to spore-acp --config."`
	Show   bool   `help:"Only say what it asks for."`
}

func (v *trustVerb) Run(flags *globals, host *spore.Host) error {
	trust, err := trust.Project(host, v.Dir, trust.Options{Config: v.Config, Show: v.Show})
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(trust)
	}
	fmt.Println(plain.Line(trust.Path, 4096), map[bool]string{true: "is approved", false: "is not approved"}[trust.Trusted])
	for _, line := range trust.Grants() {
		fmt.Println(" ", line)
	}
	if len(trust.Withheld) > 0 {
		cli.Notef("spore: %s", trust.WhyWithheld(trust.Withheld))
	}
	if len(trust.Ignored) > 0 {
		cli.Notef("spore: spore ignores these keys: %s", strings.Join(trust.Ignored, ", "))
	}
	return nil
}
