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

// reached returns the first instant at which a zone's clocks read wall or later. So a time that daylight saving repeats
// counts once, and a time that it skips falls on the moment of the jump.
func reached(wall time.Time, zone *time.Location) time.Time {
	for from := wall.Add(-day); ; {
		local := from.In(zone)
		_, offset := local.Zone()
		_, until := local.ZoneBounds()
		if !until.IsZero() && !until.After(from) { // ZoneBounds assumes 365 days in every year of a recurring rule, so in a leap year it can return a past bound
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

// Latest is the last slot in (after, now], or the zero time. Its cost does not grow with the number of slots in that range.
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

// tickSlack is how long after a slot the tick that runs it may come.
const tickSlack = 2 * time.Minute

// Due returns the slot that should run now, or the zero time. That is the latest slot after both changed, when the file
// changed, and settled, the last slot that a tick handled.
//
// If either time is in the future, it was set by a wrong clock and is ignored. The result may then be a slot that was
// handled before. If neither can be used, only a slot of the last tickSlack counts.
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

// TooLate reports whether a slot is past the schedule's late limit. A tick can come at any second, so only whole minutes
// count.
func (s *Schedule) TooLate(slot, now time.Time) bool {
	return s.Late > 0 && now.Sub(slot).Truncate(time.Minute) > s.Late
}
