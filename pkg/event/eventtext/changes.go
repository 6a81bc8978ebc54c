package eventtext

import (
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
)

func init() {
	describe(func(c event.Change) note { return detail.say("%s %s", c.Kind, c.Path) })
	describe(func(c event.Changes) note {
		if c.Pending {
			return warning.say("%s; spore diff shows them, and spore accept or spore reject settles them", Changed(c))
		}
		return progress.say("%s", Changed(c))
	})
	describe(func(q event.Quarantine) note {
		return warning.say("quarantined %s, which this machine would run unasked; if the change is yours, or you want it, copy it back from %s", q.Path, q.To)
	})
	describe(func(s event.Settled) note {
		if s.Left > 0 {
			return warning.say("%s: %s; left %d alone: %s", s.Action, short.Plural(s.Files, "file"), s.Left, strings.Join(s.LeftPaths, ", "))
		}
		return progress.say("%s: %s", s.Action, short.Plural(s.Files, "file"))
	})
}

// Changed sums up a turn's changes.
func Changed(c event.Changes) string {
	var parts []string
	for i, count := range []int{c.Added, c.Modified, c.Deleted} {
		if count > 0 {
			parts = append(parts, short.Count(int64(count))+[]string{" added", " modified", " deleted"}[i])
		}
	}
	return "changed " + short.Plural(c.Added+c.Modified+c.Deleted, "file") + ": " + strings.Join(parts, ", ")
}
