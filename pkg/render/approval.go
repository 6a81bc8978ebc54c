package render

import "github.com/spore/spore/pkg/event"

func init() {
	describe(func(e event.ApprovalAsked) note {
		return warning.say("approval %d waits for spore allow or spore deny: %s", e.ApprovalNo, e.Title)
	})
	describe(func(e event.ApprovalAnswered) note { return progress.say("approval %d: %s", e.ApprovalNo, e.Verdict) })
}
