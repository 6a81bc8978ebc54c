package main

import "github.com/spore/spore/pkg/fault"

// elsewhere is a verb that spore-VERB serves, so that a turn does not load its code. It is listed here for the help.
type elsewhere struct {
	Args []string `arg:"" optional:"" passthrough:""`
}

func init() {
	register("conform", machine, "Test whether a model can drive this runtime.", &elsewhere{})
	register("telegram", machine, "Pair Telegram chats with spores, and serve them.", &elsewhere{})
	register("tui", talking, "Talk to a spore on a terminal screen.", &elsewhere{})
	register("view", reading, "Serve a local, read-only page that shows what spores are doing.", &elsewhere{})
	register("trace", reading, "Send a turn to an OpenTelemetry collector.", &elsewhere{})
	register("tick", machine, "Fire the schedules that are due, and make the deliveries that are owed.", &elsewhere{})
}

// Run is reached only if the handover was not.
func (*elsewhere) Run() error {
	return fault.New(fault.Usage, "this verb is a program of its own").Hint("give it before any flag, and install it beside spore")
}

func (v verb) isHere() bool {
	_, away := v.command.(*elsewhere)
	return !away
}
