package definition

import (
	"fmt"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const maxSchedules = 100

// Schedules lets the agent write Count schedules, each of which runs at most once per Interval. The zero value allows none.
type Schedules struct {
	Count    int           `json:"count"`
	Interval time.Duration `json:"interval"`
}

func (d *Definition) scheduleFields() []field {
	interval := func(text string) (time.Duration, error) {
		span, err := units.ParseDuration(text)
		if err == nil && span < time.Minute {
			err = fmt.Errorf("the interval %s is under a minute", text)
		}
		return span, err
	}
	return []field{{
		key: "schedules", example: "[4, 1h]", in: inSpore,
		set: frontmatter.Pair("a count and an interval", &d.Schedules.Count, between(1, maxSchedules), &d.Schedules.Interval, interval),
	}}
}

// ScheduleTerms returns what a definition allows its spore's schedules to do. addresses are those that its agent may use.
func (d *Definition) ScheduleTerms(contained bool, addresses ...string) protocol.ScheduleTerms {
	return protocol.ScheduleTerms{
		Count: d.Schedules.Count, Interval: d.Schedules.Interval, Network: netrule.NewPolicy(d.Rules(contained)),
		Commands: d.RunsCommands(), Addresses: addresses,
	}
}
