package clock

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Schedules returns the state of each of a spore's schedules. It runs and skips no slot.
func Schedules(cfg *config.Config, name string) ([]ScheduleState, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return nil, err
	}
	files, err := schedule.ReadDir(ws.Dir)
	if err != nil || len(files) == 0 {
		return []ScheduleState{}, err
	}
	c, err := Open(cfg, ws, files, time.Now())
	if err != nil {
		return nil, err
	}
	defer c.Record.Close()
	states, err := c.States()
	holds := map[bool]*fault.Error{}
	for i, s := range states {
		if s.Problem != nil {
			continue
		}
		hold, known := holds[s.Fresh]
		if !known || s.Fresh {
			hold = c.Hold(s.File)
			holds[s.Fresh] = hold
		}
		if brief := hold != nil && (hold.Type == fault.Busy || hold.Type == fault.GrantSpent); !s.Due.IsZero() || !s.Next.IsZero() && !brief {
			states[i].Held = hold
		}
	}
	return states, err
}

// SetSchedule checks a schedule's text, and installs it as the owner's. source is the name for the text in errors.
func SetSchedule(cfg *config.Config, name, scheduleName, source string, text []byte) (*schedule.Schedule, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return nil, err
	}
	if ws.Shared() != ws {
		return nil, fault.New(fault.Usage, "a schedule belongs to its spore, and not to a conversation").Hint("name %s", ws.Shared().Name)
	}
	if err := names.Check(scheduleName); err != nil {
		return nil, err
	}
	terms, err := scheduleTerms(cfg, ws)
	if err != nil {
		return nil, err
	}
	s, err := terms.Admit(ws.Dir, scheduleName+schedule.Suffix, source, text, true)
	if err == nil && s.If != "" {
		err = CheckGate(source, s.If)
	}
	if err != nil {
		return nil, err
	}
	if unbound := cmp.Or(destination.Check(cfg, ws.Name, s.Route), destination.Check(cfg, ws.Name, address.Route{To: s.Ping})); unbound != nil {
		return nil, unbound
	}
	return s, schedule.Install(ws, scheduleName, text)
}

// RemoveSchedule deletes a schedule, and drops its unfinished slots. Its past runs stay in the record.
func RemoveSchedule(cfg *config.Config, name, scheduleName string) error {
	ws, err := lookup.Workspace(cfg, name)
	if err == nil {
		err = schedule.Remove(ws, scheduleName)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return NoSchedule(ws, scheduleName)
	} else if err != nil {
		return err
	}
	// An error is safe to ignore: if the record cannot be written, its slots cannot start either.
	_ = lookup.Write(cfg, ws.Shared().Name, func(tx record.Tx) { tx.DropSlots(scheduleName) })
	return nil
}

// NoSchedule is the error for an unknown schedule name.
func NoSchedule(ws workspace.Workspace, name string) error {
	return fault.New(fault.NotFound, "%s has no schedule named %.80q", ws.Name, name).Hint("spore schedule ls %s lists them", ws.Name)
}
