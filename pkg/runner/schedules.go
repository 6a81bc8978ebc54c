package runner

import (
	"fmt"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/sandbox"
)

// ScheduleTerms are what a definition allows its spore's schedules.
func ScheduleTerms(def *definition.Definition) protocol.ScheduleTerms {
	return protocol.ScheduleTerms{
		Count: def.Schedules.Count, Interval: def.Schedules.Interval, Network: netrule.NewPolicy(def.Network),
		Commands: def.RunsCommands(),
	}
}

// withSchedules lends schedules/ to an agent that has the grant. The clock checks whatever it leaves there.
func withSchedules(r *run) error {
	grant := r.def.Schedules
	if r.parent != nil || grant.Count == 0 {
		return nil
	}
	r.beforeBox = append(r.beforeBox, func() error {
		dir, err := schedule.Lend(r.turn.ws)
		r.grant(dir, sandbox.Writable)
		return err
	})
	r.system = append(r.system, fmt.Sprintf("You can have a message sent to you later, or again and again: write schedules/NAME.cmk as reference.md shows. "+
		"You may keep %d, each firing at most once in %s.", grant.Count, units.FormatDuration(grant.Interval)))
	return nil
}
