package main

import (
	"context"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/pause"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("stop", talking, "End the running turn now, and withdraw waiting messages.", &stopCmd{})
	register("wrap", talking, "Have the running turn answer with what it has.", &wrapCmd{})
	register("extend", talking, "Give the running turn more time, money or rounds.", &extendCmd{})
	register("pause", machine, "Stop every turn, and let none start.", &pauseCmd{})
	register("unpause", machine, "Let turns start again.", &unpauseCmd{})
}

type stopCmd struct {
	Name string `arg:"" help:"The spore, or . for the current directory's."`
}

func (c *stopCmd) Run(flags *globals) error {
	return despiteBadConfig(func(host *spore.Host) error {
		turn, err := host.Stop(context.Background(), c.Name)
		return acknowledge(flags, err, "turn", turn)
	})
}

type wrapCmd struct {
	Name  string `arg:"" help:"The spore, or . for the current directory's."`
	Grace string `arg:"" optional:"" help:"How long it has, such as 2m. The default is the gap between its soft and hard time limits."`
}

func (c *wrapCmd) Run(flags *globals, host *spore.Host) (err error) {
	var grace time.Duration
	if c.Grace != "" {
		if grace, err = units.ParseDuration(c.Grace); err != nil {
			return fault.From(err, fault.Usage)
		}
	}
	return acknowledge(flags, host.Wrap(c.Name, grace), "wrapping", true)
}

type extendCmd struct {
	Name   string `arg:"" help:"The spore, or . for the current directory's."`
	Limit  string `arg:"" enum:"wall,cost,rounds" help:"wall, cost or rounds."`
	Amount string `arg:"" help:"How much more: 30m, 0.50 or 10."`
}

func (c *extendCmd) Run(flags *globals, host *spore.Host) error {
	return acknowledge(flags, host.Extend(c.Name, event.Dimension(c.Limit), c.Amount), "extended", c.Limit)
}

type pauseCmd struct {
	Why []string `arg:"" optional:"" help:"The reason. It is shown by spore ls, and to anyone whose message is refused."`
}

func (c *pauseCmd) Run(flags *globals) error {
	return despiteBadConfig(func(host *spore.Host) error {
		stopped, err := pause.All(context.Background(), host, strings.Join(c.Why, " "))
		if len(stopped) > 0 && !flags.JSON {
			cli.Notef("stopped %s", strings.Join(stopped, ", "))
		}
		return acknowledge(flags, err, "stopped", stopped)
	})
}

type unpauseCmd struct{}

func (*unpauseCmd) Run(flags *globals, host *spore.Host) error {
	woken, err := pause.Lift(host)
	return acknowledge(flags, err, "woken", woken)
}
