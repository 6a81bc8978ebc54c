package eventtext

import (
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
)

func init() {
	describe(func(c event.Change) note {
		if c.Remark != "" {
			return detail.say("%s %s (%s)", c.Kind, c.Path, c.Remark)
		}
		return detail.say("%s %s", c.Kind, c.Path)
	})
	describe(func(c event.Changes) note {
		if c.Pending {
			return warning.say("%s; see them with spore diff, then run spore accept or spore reject", Changed(c))
		}
		if c.Unasked > 0 {
			return warning.say("%s", Changed(c))
		}
		return progress.say("%s", Changed(c))
	})
	describe(func(q event.Quarantine) note {
		return warning.say("quarantined %s, which this machine would run automatically; if the change is yours, or you want it, copy it back from %s", q.Path, q.To)
	})
	describe(func(s event.Settled) note {
		did := short.Plural(s.Files, "file")
		if s.Folders > 0 {
			did += " and " + short.Plural(s.Folders, "folder")
		}
		if s.Left > 0 {
			return warning.say("%s: %s; left %d alone: %s", s.Action, did, s.Left, strings.Join(s.LeftPaths, ", "))
		}
		return progress.say("%s: %s", s.Action, did)
	})
}

// Changed summarises a turn's changes.
func Changed(c event.Changes) string {
	var parts []string
	for i, count := range []int{c.Added, c.Modified, c.Deleted} {
		if count > 0 {
			parts = append(parts, short.Count(int64(count))+[]string{" added", " modified", " deleted"}[i])
		}
	}
	var said []string
	if parts != nil {
		said = append(said, "changed "+short.Plural(c.Added+c.Modified+c.Deleted, "file")+": "+strings.Join(parts, ", "))
	}
	if c.Unasked > 0 {
		said = append(said, "read these files first, since this machine runs them automatically: "+firstFew(c.UnaskedPaths, c.Unasked, ", "))
	}
	if c.Folders > 0 {
		said = append(said, "in "+firstFew(c.Summaries, c.Folders, "; in "))
	}
	return strings.Join(said, "; ")
}

func firstFew(items []string, total int, separator string) string {
	const few = 3
	text := strings.Join(items[:min(len(items), few)], separator)
	if total > few {
		text += separator + short.Count(int64(total-few)) + " more"
	}
	return text
}
