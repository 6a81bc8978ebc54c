package tick

import (
	"context"
	"slices"
	"time"

	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// Rehearse runs a schedule's gate, unless forced, and returns the message that a firing would send. That claims no slot.
func Rehearse(ctx context.Context, host *spore.Host, name, scheduleName string, force bool) (spore.Message, error) {
	ws, err := host.Workspace(name)
	if err != nil {
		return spore.Message{}, err
	}
	files, err := schedule.ReadDir(ws.Dir)
	if err != nil {
		return spore.Message{}, err
	}
	c, err := openFirer(host, ws, files, time.Now().Truncate(time.Second))
	if err != nil {
		return spore.Message{}, err
	}
	defer c.Record.Close()
	at := slices.IndexFunc(files, func(f schedule.File) bool { return f.Name == scheduleName })
	if at < 0 {
		return spore.Message{}, clock.NoSchedule(ws, scheduleName)
	}
	f := files[at]
	if f.Problem != nil {
		return spore.Message{}, f.Problem
	}
	if f.If != "" && !force {
		if err := launch.Admit(host.Config, ws, record.Terms{}); err != nil {
			return spore.Message{}, err
		}
		firing := record.Firing{Schedule: f.Name, Due: c.Now}
		if firing.Outcome, firing.Detail = c.gate(ctx, f, c.Now); firing.Outcome != record.Fired {
			return spore.Message{}, clock.WhySkipped(ws, firing)
		}
	}
	return c.message(f), nil
}
