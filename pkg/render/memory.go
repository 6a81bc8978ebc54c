package render

import (
	"strings"

	"github.com/spore/spore/pkg/event"
)

func init() {
	describe(func(e event.Recall) note {
		if len(e.Problems) > 0 {
			return warning.say("recall is degraded: %s", strings.Join(e.Problems, "; "))
		}
		return detail.say("recalls %s", strings.Join(e.Anchors, ", "))
	})
}
