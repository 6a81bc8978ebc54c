package runner

import (
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// ScheduleTerms are what a definition allows its spore's schedules.
func ScheduleTerms(def *definition.Definition) protocol.ScheduleTerms {
	return protocol.ScheduleTerms{
		Count: def.Schedules.Count, Interval: def.Schedules.Interval, Network: netrule.NewPolicy(def.Network),
		Commands: def.RunsCommands(),
	}
}
