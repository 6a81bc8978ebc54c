package schedule

import "time"

// Next is the first slot after an instant, or the zero time if there is none.
func (s *Schedule) Next(after time.Time) time.Time {
	if s.cron == nil {
		if s.at.After(after) {
			return s.at
		}
		return time.Time{}
	}
	_, offset := after.In(s.zone).Zone()
	wall := after.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Minute)
	for {
		wall = s.cron.next(wall.Add(time.Minute))
		if slot := reached(wall, s.zone); slot.After(after) {
			return slot.In(s.zone)
		}
	}
}

// reached is the first instant at which a zone's clocks read a wall time or later. So a time that
// they repeat counts once, and one that they skip falls on the jump.
func reached(wall time.Time, zone *time.Location) time.Time {
	for from := wall.Add(-day); ; {
		local := from.In(zone)
		_, offset := local.Zone()
		_, until := local.ZoneBounds()
		if !until.IsZero() && !until.After(from) { // ZoneBounds takes every year of a standing rule for 365 days
			until = from.Add(time.Hour)
		}
		instant := wall.Add(-time.Duration(offset) * time.Second)
		if instant.Before(from) {
			return from
		}
		if until.IsZero() || instant.Before(until) {
			return instant
		}
		from = until
	}
}

// Latest is the last slot in (after, now], or the zero time. Its cost does not grow with the slots that it passes over.
func (s *Schedule) Latest(after, now time.Time) time.Time {
	within := func(slot time.Time) bool { return !slot.IsZero() && !slot.After(now) }
	latest := s.Next(after)
	if !within(latest) {
		return time.Time{}
	}
	for back := time.Minute; back > 0 && now.Add(-back).After(latest); back *= 2 {
		if slot := s.Next(now.Add(-back)); within(slot) {
			latest = slot
		}
	}
	for slot := s.Next(latest); within(slot); slot = s.Next(slot) {
		latest = slot
	}
	return latest
}

// tickSlack is how long after a slot the tick that serves it may come.
const tickSlack = 2 * time.Minute

// Due is the slot that waits to be settled, or the zero time: the latest one since the file changed
// and since the slot that was last settled. Either of those that lies ahead was dated by another clock, and says
// nothing, so the slot may have been settled before. With neither to go by, only a slot of this moment counts.
func (s *Schedule) Due(changed, settled, now time.Time) time.Time {
	ahead := now.Add(tickSlack)
	if settled.After(ahead) {
		settled = time.Time{}
	}
	if changed.After(ahead) {
		if changed = settled; settled.IsZero() {
			changed = now.Add(-tickSlack)
		}
	}
	if settled.After(changed) {
		return s.Latest(settled, now)
	}
	return s.Latest(changed, now)
}

// TooLate reports whether a slot is past the schedule's late. Ticks fall anywhere in a minute, so only whole ones count.
func (s *Schedule) TooLate(slot, now time.Time) bool {
	return s.Late > 0 && now.Sub(slot).Truncate(time.Minute) > s.Late
}
