package spore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/render"
)

// fireSchedules opens the record only if a slot is due.
func fireSchedules(ctx context.Context, v *visit) error {
	files, err := schedule.ReadDir(v.ws.Dir)
	anyDue := slices.ContainsFunc(files, func(f schedule.File) bool {
		return f.Problem == nil && !f.Due(f.Changed, v.summary.Firings[f.Name].Due, v.now).IsZero()
	})
	if anyDue {
		err = v.settleDue(ctx, files)
	}
	for _, f := range files {
		if f.Problem != nil {
			v.tell(Ticked{Subject: f.Name, Action: ActionBroken, Detail: f.Problem.Error()})
		}
	}
	return err
}

func (v *visit) settleDue(ctx context.Context, files []schedule.File) error {
	// The request id alone would keep a slot from firing twice. This also keeps its gate from running twice.
	duty, err := v.ws.Take(workspace.Ticking, false)
	if duty == nil {
		return err
	}
	defer duty.Close()
	c, err := v.host.openClock(v.ws, files, v.now)
	if err != nil {
		return err
	}
	defer c.rec.Close()
	states, err := c.states()
	// One firing holds the others for a tick, so they take turns.
	slices.SortStableFunc(states, func(a, b ScheduleState) int { return a.Last.At.Compare(b.Last.At) })
	for _, state := range states {
		if state.Due.IsZero() || err != nil {
			continue
		}
		var ticked Ticked
		if ticked, err = c.settle(ctx, state); err == nil {
			ticked.Subject, ticked.Due = state.Name, state.Due
			v.tell(ticked)
		}
	}
	v.posted = v.posted || c.posted
	return err
}

// settle fires a slot that is due, skips it, or leaves it for a later tick.
func (c *clock) settle(ctx context.Context, s ScheduleState) (Ticked, error) {
	firing := record.Firing{Schedule: s.Name, Due: s.Due, At: c.now, Outcome: record.Fired}
	message := c.message(s.File)
	message.RequestID = fmt.Sprintf("schedule:%s:%s", s.Name, s.Due.UTC().Format(time.RFC3339))
	var claim record.Message
	var claimed bool // by a tick that died before it could say so
	if err := c.rec.Read(func(tx record.Tx) { claim, claimed = tx.Requested(message.RequestID) }); err != nil {
		return Ticked{}, err
	}
	switch {
	case claimed:
		firing.InboxNo = claim.InboxNo
		return c.conclude(s, firing)
	case s.TooLate(s.Due, c.now):
		firing.Outcome, firing.Detail = record.TooLate, "it could not start within "+render.Duration(s.Late)
		return c.conclude(s, firing)
	}
	hold := c.hold()
	if hold == nil && s.If != "" {
		if firing.Outcome, firing.Detail = c.gate(ctx, s.File, s.Due); ctx.Err() != nil {
			return Ticked{}, ctx.Err()
		}
		if firing.Outcome != record.Fired {
			return c.conclude(s, firing)
		}
		hold = c.hold() // a turn may have begun meanwhile
	}
	if hold == nil {
		sent, err := c.host.Send(c.ws.Name, message)
		if firing.InboxNo, hold = sent.InboxNo, fault.From(err, fault.Internal); hold == nil {
			return c.conclude(s, firing)
		}
	}
	return Ticked{Action: ActionHeld, Detail: hold.Error()}, c.reportHold(s, hold)
}

func (c *clock) message(f schedule.File) Message {
	message := Message{Text: f.Body, Origin: record.Schedule, Source: f.Name, ReplyTo: f.To}
	if f.To != "" && !f.ByOwner(c.ws) {
		message.ReplyTo = record.Ruled + f.To
	}
	return message
}

// conclude records a firing. The first of a run of slots that are lost in one way is reported.
func (c *clock) conclude(s ScheduleState, firing record.Firing) (Ticked, error) {
	var names []string
	for _, f := range c.files {
		names = append(names, f.Name)
	}
	err := c.rec.WriteSynced(func(tx record.Tx) {
		tx.Settle(firing, names)
		if firing.Outcome != s.Last.Outcome && (firing.Outcome == record.TooLate || firing.Outcome == record.GateFailed) {
			c.notify(tx, s, fmt.Sprintf("skipped:%s:%d", s.Name, s.Due.Unix()), whySkipped(c.ws, firing))
		}
	})
	return Ticked{Action: Action(firing.Outcome), Detail: firing.Detail}, err
}

// reportHold tells the schedule's address, once, of a hold that only a person can lift.
func (c *clock) reportHold(s ScheduleState, hold *Error) error {
	if s.To == "" || hold.Type == Busy || hold.Type == GrantSpent {
		return nil
	}
	key := fmt.Sprintf("held:%s:%d:%s", s.Name, s.Last.Due.Unix(), hold.Type)
	var told bool
	err := c.rec.Read(func(tx record.Tx) {
		last := tx.LastTurn()
		toldByTurn := last.Origin == record.Schedule && last.Source == s.Name && (hold.Type == AwaitsAnswer || hold.Type == last.Error)
		told = toldByTurn || tx.Posted(key)
	})
	if err != nil || told {
		return err
	}
	return c.rec.Write(func(tx record.Tx) { c.notify(tx, s, key, hold) })
}

func (c *clock) notify(tx record.Tx, s ScheduleState, key string, notice *Error) {
	if s.To != "" {
		c.posted, tx.Now = true, c.now
		tx.Post(record.Delivery{Key: key, Notice: notice, Origin: record.Schedule, Source: s.Name, Address: c.message(s.File).ReplyTo})
	}
}
