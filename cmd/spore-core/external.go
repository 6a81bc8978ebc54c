package main

import "github.com/spore/spore/pkg/fault"

// externalVerb is a command that a separate program, spore-NAME, carries out. That keeps its code out of the binary that
// starts on every turn. It is listed here for the help.
type externalVerb struct {
	Args []string `arg:"" optional:"" passthrough:""`
}

// externalVerbOnSpore is an externalVerb whose first argument is a spore's name, which completion can then offer.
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
	register("conform", machine, "Test whether a model works well with spore's tools.", &externalVerb{})
	register("telegram", machine, "Pair Telegram chats with spores, and serve them.", &externalVerb{})
	register("tui", talking, "Talk to a spore on a terminal screen.", &externalVerbOnSpore{})
	register("view", reading, "Serve a local, read-only page that shows what spores are doing.", &externalVerbOnSpore{})
	register("trace", reading, "Send a turn to an OpenTelemetry collector.", &externalVerbOnSpore{})
	register("tick", machine, "Run the schedules that are due, and send the answers that wait for delivery.", &externalVerb{})
}

// Run is reached only if main did not hand over to the separate program.
func (*externalVerb) Run() error {
	return fault.New(fault.Usage, "this command is a separate program").Hint("put its name before any flag, and check that it is installed beside spore")
}

func (v verb) isHere() bool {
	switch v.command.(type) {
	case *externalVerb, *externalVerbOnSpore:
		return false
	}
	return true
}
