package spore

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/render"
)

// Undelivered is the type of the silence of a spore whose answer has not reached its address.
const Undelivered fault.Type = "UNDELIVERED"

// forgotten is the age at which a delivery that was given up is no longer a cause of silence.
const forgotten = 7 * 24 * time.Hour

// Schedules says where each of a spore's schedules stands. It settles no slot.
func (h *Host) Schedules(name string) ([]ScheduleState, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return nil, err
	}
	files, err := schedule.ReadDir(ws.Dir)
	if err != nil || len(files) == 0 {
		return []ScheduleState{}, err
	}
	c, err := h.openClock(ws, files, time.Now())
	if err != nil {
		return nil, err
	}
	defer c.rec.Close()
	states, err := c.states()
	hold := c.hold()
	for i, s := range states {
		if brief := hold != nil && (hold.Type == Busy || hold.Type == GrantSpent); !s.Due.IsZero() || !s.Next.IsZero() && !brief {
			states[i].Held = hold
		}
	}
	return states, err
}

// SetSchedule checks a schedule's text, and installs it as the owner's. Errors call the text source.
func (h *Host) SetSchedule(name, scheduleName, source string, text []byte) (*schedule.Schedule, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return nil, err
	}
	if err := workspace.CheckName(scheduleName); err != nil {
		return nil, err
	}
	terms, err := scheduleTerms(ws)
	if err != nil {
		return nil, err
	}
	s, err := terms.Admit(ws.Dir, scheduleName+schedule.Suffix, source, text, true)
	if err == nil && s.If != "" {
		err = checkGate(source, s.If)
	}
	if err != nil {
		return nil, err
	}
	if unbound := h.checkChat(ws.Name, s.To); unbound != nil {
		return nil, unbound
	}
	return s, schedule.Install(ws, scheduleName, text)
}

// RemoveSchedule deletes a schedule. Its firings stay on record.
func (h *Host) RemoveSchedule(name, scheduleName string) error {
	ws, err := h.Workspace(name)
	if err == nil {
		err = schedule.Remove(ws, scheduleName)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return noSchedule(ws, scheduleName)
	}
	return err
}

func noSchedule(ws workspace.Workspace, name string) error {
	return fault.New(fault.NotFound, "%s has no schedule named %.80q", ws.Name, name).Hint("spore schedule ls %s lists them", ws.Name)
}

// Rehearsal runs a schedule's gate, unless forced, and returns the message that a firing would send. That claims no slot.
func (h *Host) Rehearsal(ctx context.Context, name, scheduleName string, force bool) (Message, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return Message{}, err
	}
	files, err := schedule.ReadDir(ws.Dir)
	if err != nil {
		return Message{}, err
	}
	c, err := h.openClock(ws, files, time.Now().Truncate(time.Second))
	if err != nil {
		return Message{}, err
	}
	defer c.rec.Close()
	at := slices.IndexFunc(files, func(f schedule.File) bool { return f.Name == scheduleName })
	if at < 0 {
		return Message{}, noSchedule(ws, scheduleName)
	}
	f := files[at]
	if f.Problem != nil {
		return Message{}, f.Problem
	}
	if f.If != "" && !force {
		if err := h.admits(ws, record.Terms{}); err != nil {
			return Message{}, err
		}
		firing := record.Firing{Schedule: f.Name, Due: c.now}
		if firing.Outcome, firing.Detail = c.gate(ctx, f, c.now); firing.Outcome != record.Fired {
			return Message{}, whySkipped(ws, firing)
		}
	}
	return c.message(f), nil
}

// ShortAddress is a reply address without the path of its URL, which is often a secret.
func ShortAddress(address string) string {
	address = strings.TrimPrefix(address, record.Ruled)
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return parsed.Scheme + "://" + parsed.Host
	}
	return address
}

// silencedByClock also fills in the schedules and the deliveries.
func silencedByClock(h *Host, ws workspace.Workspace, d *Details) (silences []Silence) {
	if d.Problem != nil {
		return nil
	}
	var err error
	if d.Schedules, err = h.Schedules(ws.Name); err == nil {
		d.Deliveries, err = h.latestDeliveries(ws.Name)
	}
	if err != nil {
		return []Silence{fault.From(err, fault.Internal)}
	}
	needsTick := false
	for _, s := range d.Schedules {
		needsTick = needsTick || !s.Due.IsZero() || !s.Next.IsZero()
		if s.Problem == nil {
			if unbound := h.checkChat(ws.Name, s.To); unbound != nil {
				silences = append(silences, cannotReport("the schedule "+s.Name, unbound))
			}
		}
		switch skipped := whySkipped(ws, s.Last); {
		case s.Problem != nil:
			silences = append(silences, s.Problem)
		case s.Held != nil && s.Held.Type != Busy:
			silences = append(silences, waitsFor("the schedule "+s.Name, s.Held))
		case skipped != nil:
			silences = append(silences, skipped)
		case s.Due.IsZero() && s.Next.IsZero() && s.Last.Due.IsZero():
			silences = append(silences, fault.New(schedule.Invalid, "the time of %s had passed when it was written", s.Name).Hint("give it a time to come"))
		}
	}
	for _, delivery := range d.Deliveries {
		needsTick = needsTick || !delivery.NextAt.IsZero()
		if delivery.Error == "" || delivery.NextAt.IsZero() && time.Since(delivery.At) > forgotten {
			continue
		}
		next := "it has been given up; mend the address or its receiver, and read the answer with spore log " + ws.Name
		if !delivery.NextAt.IsZero() {
			next = "ticks keep trying; spore-tick --deliver " + ws.Name + " does so now"
		}
		silences = append(silences, fault.New(Undelivered, "nothing has reached %s in %s: %s",
			ShortAddress(delivery.Address), render.Plural(delivery.Attempts, "attempt"), delivery.Error).Hint("%s", next))
	}
	if stopped := h.ClockStopped(); needsTick && stopped != nil {
		silences = append(silences, stopped)
	}
	return silences
}

// latestDeliveries returns one delivery for each recent address: the first that is pending, or else the last.
func (h *Host) latestDeliveries(name string) (latest []record.Delivery, err error) {
	const recent = 20
	err = h.read(name, func(tx record.Tx) {
		for _, d := range append(tx.Pending(), tx.LastDeliveries(recent)...) {
			if len(latest) < recent && !slices.ContainsFunc(latest, func(listed record.Delivery) bool { return listed.Address == d.Address }) {
				latest = append(latest, d)
			}
		}
	})
	return latest, err
}
