package main

import "github.com/spore/spore/pkg/fault"

// externalVerb is a verb that spore-VERB serves, so that a turn does not load its code. It is listed here for the help.
type externalVerb struct {
	Args []string `arg:"" optional:"" passthrough:""`
}

// externalVerbOnSpore is one that starts with a spore's name, which completion can then offer.
type externalVerbOnSpore struct {
	Name string `arg:"" optional:""`
	externalVerb
}

func init() {
	register("acp", talking, "Serve an editor, over the Agent Client Protocol.", &externalVerb{})
	register("api", machine, "Serve spores and their webhooks over HTTP.", &externalVerb{})
	register("confine", machine, "Run any command in the sandbox, with no agent.", &externalVerb{})
	register("spawn", talking, "Run one sub-agent, as a step of a pipe or of xargs.", &externalVerb{})
	register("tail", reading, "Print or follow events, as JSON lines.", &externalVerbOnSpore{})
	register("conform", machine, "Test whether a model can drive this runtime.", &externalVerb{})
	register("telegram", machine, "Pair Telegram chats with spores, and serve them.", &externalVerb{})
	register("tui", talking, "Talk to a spore on a terminal screen.", &externalVerbOnSpore{})
	register("view", reading, "Serve a local, read-only page that shows what spores are doing.", &externalVerbOnSpore{})
	register("trace", reading, "Send a turn to an OpenTelemetry collector.", &externalVerbOnSpore{})
	register("tick", machine, "Fire the schedules that are due, and make the deliveries that are owed.", &externalVerb{})
}

// Run is reached only if the handover was not.
func (*externalVerb) Run() error {
	return fault.New(fault.Usage, "this verb is a program of its own").Hint("give it before any flag, and install it beside spore")
}

func (v verb) isHere() bool {
	switch v.command.(type) {
	case *externalVerb, *externalVerbOnSpore:
		return false
	}
	return true
}
