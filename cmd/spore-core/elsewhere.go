package main

import "github.com/spore/spore/pkg/fault"

// elsewhere is a verb that spore-VERB serves, so that a turn does not load its code. It is listed here for the help.
type elsewhere struct {
	Args []string `arg:"" optional:"" passthrough:""`
}

// elsewhereOnSpore is one that starts with a spore's name, which completion can then offer.
type elsewhereOnSpore struct {
	Name string `arg:"" optional:""`
	elsewhere
}

func init() {
	register("acp", talking, "Serve an editor, over the Agent Client Protocol.", &elsewhere{})
	register("api", machine, "Serve spores and their webhooks over HTTP.", &elsewhere{})
	register("confine", machine, "Run any command in the sandbox, with no agent.", &elsewhere{})
	register("spawn", talking, "Run one sub-agent, as a step of a pipe or of xargs.", &elsewhere{})
	register("tail", reading, "Print or follow events, as JSON lines.", &elsewhereOnSpore{})
	register("conform", machine, "Test whether a model can drive this runtime.", &elsewhere{})
	register("telegram", machine, "Pair Telegram chats with spores, and serve them.", &elsewhere{})
	register("tui", talking, "Talk to a spore on a terminal screen.", &elsewhereOnSpore{})
	register("view", reading, "Serve a local, read-only page that shows what spores are doing.", &elsewhereOnSpore{})
	register("trace", reading, "Send a turn to an OpenTelemetry collector.", &elsewhereOnSpore{})
	register("tick", machine, "Fire the schedules that are due, and make the deliveries that are owed.", &elsewhere{})
}

// Run is reached only if the handover was not.
func (*elsewhere) Run() error {
	return fault.New(fault.Usage, "this verb is a program of its own").Hint("give it before any flag, and install it beside spore")
}

func (v verb) isHere() bool {
	switch v.command.(type) {
	case *elsewhere, *elsewhereOnSpore:
		return false
	}
	return true
}
