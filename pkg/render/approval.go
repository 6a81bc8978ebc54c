package render

import "github.com/spore/spore/pkg/event"

func init() {
	describe(func(e event.ApprovalAsked) note {
		return warning.say("approval %d waits for spore allow or spore deny: %s", e.ApprovalNo, e.Title)
	})
	describe(func(e event.ApprovalAnswered) note { return progress.say("approval %d: %s", e.ApprovalNo, e.Verdict) })
}

// Warning is an event's Line if it tells of something out of the ordinary, and else "".
func Warning(e event.Event) string {
	if said := noteOn(e); said.weight == warning {
		return said.text
	}
	return ""
}
