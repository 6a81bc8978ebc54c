package render

import "github.com/spore/spore/pkg/event"

func init() {
	describe(func(e event.CellStart) note { return detail.say("%s starts in %s on %s", e.Precursor, e.Dir, e.Model) })
	describe(func(e event.CellEnd) note {
		if e.Kept {
			return progress.say("%s answered in %s", e.Precursor, e.Dir)
		}
		return warning.say("%s has no answer in %s: %s %s", e.Precursor, e.Dir, e.StopReason, e.Detail)
	})
}
