package render

import "github.com/spore/spore/pkg/event"

func init() {
	describe(func(e event.Gap) note { return warning.say("events %d to %d were pruned (retain)", e.From, e.To) })
	describe(func(event.Reset) note { return warning.say("the record was replaced, and its events start again") })
}

// EventNames lists every kind of event.
func EventNames() []string {
	names := make([]string, len(describers))
	for i, known := range describers {
		names[i] = known.name
	}
	return names
}
