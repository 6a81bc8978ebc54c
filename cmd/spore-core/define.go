package main

import (
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("define", managing, "Make a spore, or revise one with --definition.", &defineVerb{})
}

type defineVerb struct {
	Name       string   `arg:"" help:"A letter, then letters, digits, - or _."`
	Model      string   `placeholder:"PROVIDER/ID" help:"The model, in place of the default."`
	Sporangium string   `placeholder:"NAME" help:"The template. Its files are added to those of the default template, and replace any of the same name."`
	Definition string   `placeholder:"FILE" help:"The spore.cmk to use; - is stdin."`
	Plugin     []string `placeholder:"NAME" help:"A plugin for it to use; repeatable."`
	From       string   `placeholder:"SPORE" help:"Copy this spore's definition and precursors."`
	controlFlags
}

func (v *defineVerb) Run(flags *globals, host *spore.Host) error {
	options := spore.DefineOptions{Model: v.Model, Sporangium: v.Sporangium, Like: v.From, Plugins: v.Plugin, Effort: v.Effort, Temperature: v.Temperature}
	if v.Definition != "" {
		var err error
		if options.DefinitionName, options.Definition, err = readArgument(v.Definition, frontmatter.MaxSize); err != nil {
			return err
		}
	}
	defined, err := host.Define(v.Name, options)
	if err != nil {
		return err
	}
	return reportDefined(flags, host, defined)
}

func reportDefined(flags *globals, host *spore.Host, defined spore.Defined) error {
	if flags.JSON {
		return cli.JSON(defined)
	}
	did := "made"
	if defined.Revised {
		did = "revised"
	}
	printLine("%s %s in %s, on %s", did, defined.Name, defined.Dir, defined.Model)
	if defined.NotReady != nil {
		cli.Notef("spore: not ready to run: %s", defined.NotReady)
	}
	if defined.Unpriced {
		cli.Notef("spore: %s has no price, so limits count it at the highest known price, and a small cost limit may not allow even one call; %s", defined.Model, host.Config.PriceAdvice(defined.Model))
	}
	return nil
}
