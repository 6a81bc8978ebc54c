package main

import (
	"context"

	"github.com/spore/spore/pkg/spore"
)

func init() {
	register("run", talking, "Run one turn with no history and nothing to define.", &runCmd{})
}

type runCmd struct {
	Prompt     []string `arg:"" help:"The prompt. Piped input is added to it. End with - to always read stdin."`
	Model      string   `short:"m" placeholder:"PROVIDER/ID" help:"The model, in place of the default one."`
	Like       string   `placeholder:"SPORE" xor:"source" help:"Use this spore's definition and precursors."`
	Sporangium string   `placeholder:"NAME" xor:"source" help:"Use this sporangium."`
	controlFlags
	messageFlags
}

// controlFlags override the definition's fields of the same names.
type controlFlags struct {
	Effort      string `placeholder:"LEVEL" help:"How hard the model reasons: none, minimal, low, medium, high, xhigh or max."`
	Temperature string `placeholder:"N" help:"The model's sampling temperature, from 0 to 2."`
}

func (runCmd) Help() string {
	return `The turn is confined and recorded like any other; spore ls --runs lists them. Ctrl-C stops it.

  git diff | spore run "review this"
  while read -r host; do spore run "explain this name: $host"; done < hosts`
}

func (c *runCmd) Run(flags *globals, host *spore.Host) error {
	text, err := c.compose(c.Prompt)
	if err != nil {
		return err
	}
	message, err := c.message(text)
	if err != nil {
		return err
	}
	view := newTurnView(flags, "", c.Verbose)
	view.oneOff = true
	return view.watch(host, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
		options := spore.RunOptions{Model: c.Model, Like: c.Like, Sporangium: c.Sporangium, Effort: c.Effort, Temperature: c.Temperature}
		return host.Run(ctx, options, message, observer)
	})
}
