package tick

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// firer acts on a spore's schedules.
type firer struct {
	*clock.Clock
	host *spore.Host
	// posted is set once a delivery has been queued.
	posted bool
}

// openFirer opens a spore's record, which the caller must close.
func openFirer(host *spore.Host, ws workspace.Workspace, files []schedule.File, now time.Time) (*firer, error) {
	c, err := clock.Open(host.Config, ws, files, now)
	return &firer{Clock: c, host: host}, err
}

// fireSchedules runs the slots that are due, and reports broken schedules. With neither, it does not open the record.
func fireSchedules(ctx context.Context, t *sporeTick) error {
	if t.ws.Shared() != t.ws {
		return nil
	}
	files, err := schedule.ReadDir(t.ws.Dir)
	isDue := func(f schedule.File) bool {
		return f.Problem == nil && !f.Due(f.Changed, t.summary.Firings[f.Name].Due, t.now).IsZero()
	}
	if slices.ContainsFunc(files, isDue) {
		err = t.fireDue(ctx, files)
	}
	stopped := err
	for _, f := range files {
		if f.Problem != nil {
			t.tell(clock.Ticked{Subject: f.Name, Action: clock.ActionBroken, Detail: f.Problem.Error()})
			err = cmp.Or(err, t.reportSchedule(f, f.Problem))
		} else if fault.Is(stopped, fault.BadDefinition) && isDue(f) {
			err = cmp.Or(t.reportSchedule(f, stopped), err)
		}
	}
	return err
}

func (t *sporeTick) fireDue(ctx context.Context, files []schedule.File) error {
	// This lock keeps a slot, and its gate, from running twice.
	duty, err := t.ws.Take(workspace.Ticking, false)
	if duty == nil {
		return err
	}
	defer duty.Close()
	c, err := openFirer(t.host, t.ws, files, t.now)
	if err != nil {
		return err
	}
	defer c.Record.Close()
	states, err := c.States()
	// A schedule that runs makes the others wait for a later tick, so start with the one that ran longest ago.
	slices.SortStableFunc(states, func(a, b clock.ScheduleState) int { return a.Last.At.Compare(b.Last.At) })
	for _, state := range states {
		if state.Due.IsZero() || err != nil {
			continue
		}
		var ticked clock.Ticked
		if ticked, err = c.fire(ctx, state); err == nil {
			ticked.Subject, ticked.Due = state.Name, state.Due
			t.tell(ticked)
		}
		if ticked.Action == clock.Action(record.Fired) {
			t.dispatch(ctx, true) // start it now, so that the next schedule sees the running turn
		}
	}
	t.posted = t.posted || c.posted
	return err
}

// fire accepts a slot that is due as work, skips it, or leaves it for a later tick.
func (c *firer) fire(ctx context.Context, s clock.ScheduleState) (clock.Ticked, error) {
	firing := record.Firing{Schedule: s.Name, Due: s.Due, At: c.Now, Outcome: record.Fired}
	var claimed bool // set if a tick of an older release sent the message, and died before recording that
	if err := c.Record.Read(func(tx record.Tx) { _, claimed = tx.Requested(c.work(s).Key) }); err != nil {
		return clock.Ticked{}, err
	}
	switch {
	case claimed:
		return c.recordFiring(s, firing)
	case s.TooLate(s.Due, c.Now):
		firing.Outcome, firing.Detail = record.TooLate, "it could not start within "+short.Duration(s.Late)
		return c.recordFiring(s, firing)
	}
	hold := c.Hold(s.File)
	if hold == nil && s.If != "" {
		if firing.Outcome, firing.Detail = c.gate(ctx, s.File, s.Due); ctx.Err() != nil {
			return clock.Ticked{}, ctx.Err()
		}
	}
	if hold == nil {
		return c.recordFiring(s, firing)
	}
	return clock.Ticked{Action: clock.ActionHeld, Detail: hold.Error()}, c.reportHold(s, hold)
}

// work returns the work item for a slot that is due.
func (c *firer) work(s clock.ScheduleState) record.Work {
	w := record.Work{
		Key: fmt.Sprintf("schedule:%s:%s", s.Name, s.Due.UTC().Format(time.RFC3339)), Origin: record.Schedule, Source: s.Name, Slot: s.Due,
		Text: s.Body, Mode: record.Mode(s.Mode), ReplyTo: s.TrustedRoute(c.Workspace).ReplyTo(), Ping: s.TrustedPing(c.Workspace),
	}
	if s.Fresh {
		w.Conversation = workspace.ConversationName(s.Name + s.Due.Format("-20060102-1504"))
	}
	if s.Late > 0 {
		w.Deadline = s.Due.Add(s.Late + time.Minute) // as for TooLate, only whole minutes count
	}
	return w
}

// recordFiring records a slot's outcome together with its work. Of consecutive slots that are lost in the same way, only the
// first is reported.
func (c *firer) recordFiring(s clock.ScheduleState, firing record.Firing) (clock.Ticked, error) {
	var names []string
	for _, f := range c.Files {
		names = append(names, f.Name)
	}
	w := c.work(s)
	err := c.Record.WriteSynced(func(tx record.Tx) {
		tx.Now = c.Now
		tx.Settle(firing, names)
		c.reportMissedSlots(tx, s)
		skipped := clock.WhySkipped(c.Workspace, firing)
		switch firing.Outcome {
		case record.Fired:
			tx.Accept(&w)
			return
		case record.Gated:
			if c.posted = tx.Ping(w, w.Key) || c.posted; !clock.GateComplained(firing) {
				return
			}
		case record.TooLate:
			tx.Accept(&w)
			w.State, w.Error, w.Detail = record.WorkGivenUp, fault.TooLate, firing.Detail
			tx.Advance(w)
			skipped = skipped.Hint("spore work retry %s %d runs it now", c.Workspace.Name, w.WorkNo)
		}
		if firing.Outcome != s.Last.Outcome || clock.GateComplained(firing) && !clock.GateComplained(s.Last) {
			c.notify(tx, s, fmt.Sprintf("skipped:%s:%d", s.Name, s.Due.Unix()), skipped)
		}
	})
	return clock.Ticked{Action: clock.Action(firing.Outcome), Detail: firing.Detail}, err
}

// reportMissedSlots reports the slots that no tick handled. It ignores a gap under an hour, which a slow turn can cause.
func (c *firer) reportMissedSlots(tx record.Tx, s clock.ScheduleState) {
	const layout, patience = "2006-01-02 15:04 MST", time.Hour
	first := s.File.Next(slices.MaxFunc([]time.Time{s.Last.Due, s.Changed}, time.Time.Compare))
	if s.Last.Due.IsZero() || first.IsZero() || s.Due.Sub(first) < patience {
		return
	}
	c.notify(tx, s, fmt.Sprintf("passed:%s:%d", s.Name, s.Due.Unix()),
		fault.New(fault.TooLate, "%s missed its slots from %s on, because spore tick did not run or the spore could not start a turn", s.Name, first.Format(layout)).
			Hint("the slot of %s runs in their place", s.Due.Format(layout)))
}

// reportHold reports, once, that a schedule waits for something that only a person can fix.
func (c *firer) reportHold(s clock.ScheduleState, hold *fault.Error) error {
	if hold.Type == fault.Busy || hold.Type == fault.GrantSpent || len(c.troubleAddresses(s)) == 0 {
		return nil
	}
	key := fmt.Sprintf("held:%s:%d:%s", s.Name, s.Last.Due.Unix(), hold.Type)
	var told bool
	err := c.Record.Read(func(tx record.Tx) {
		last := tx.LastTurn()
		toldByTurn := last.Origin == record.Schedule && last.Source == s.Name && hold.Type == fault.AwaitsAnswer
		told = toldByTurn || tx.Posted(key)
	})
	if err != nil || told {
		return err
	}
	return c.Record.Write(func(tx record.Tx) { c.notify(tx, s, key, hold) })
}

func (c *firer) troubleAddresses(s clock.ScheduleState) address.List {
	if own := s.TrustedRoute(c.Workspace).Trouble(); len(own) > 0 {
		return own
	}
	return notice.Owners(c.host.Config, c.Workspace.Name)
}

func (c *firer) notify(tx record.Tx, s clock.ScheduleState, key string, what *fault.Error) {
	addresses := c.troubleAddresses(s)
	c.posted, tx.Now = c.posted || len(addresses) > 0, c.Now
	notice.PostShared(c.host.Config, tx, c.Workspace.Name, notice.SharedCause(what.Type, what.Message), addresses,
		record.Delivery{Key: key, Notice: what, Origin: record.Schedule, Source: s.Name})
}
