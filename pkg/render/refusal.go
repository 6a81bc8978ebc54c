package render

import "github.com/spore/spore/pkg/event"

func init() {
	describe(func(e event.Refusal) note { return warning.say("%s: %s", e.What, e.Why) })
}
