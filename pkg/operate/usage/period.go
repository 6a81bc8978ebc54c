package usage

import (
	"cmp"
	"time"

	"github.com/spore/spore/pkg/fault"
)

const (
	defaultDays = 7
	maxDays     = 3660
)

// Period is a run of whole days. The zero value is the last seven, in the host's zone.
type Period struct {
	// Days counts back from Until. It cannot be given with Since.
	Days int
	// Since and Until are the first and the last day, as YYYY-MM-DD. Until is today if empty.
	Since, Until string
	// Zone is a name such as Europe/Paris.
	Zone string
}

// dayRange holds its dates as midnights in UTC, where every day has the same length.
type dayRange struct {
	first, last time.Time
	zone        *time.Location
}

func (p Period) resolve(now time.Time) (days dayRange, err error) {
	if days.zone, err = time.LoadLocation(cmp.Or(p.Zone, "Local")); err != nil {
		return days, fault.New(fault.Usage, "%.80q is not a time zone on this machine", p.Zone).Hint("name one such as Europe/Paris or UTC")
	}
	if days.last, err = parseDay(cmp.Or(p.Until, now.In(days.zone).Format(time.DateOnly))); err != nil {
		return days, err
	}
	tooLong := fault.New(fault.Usage, "a period has from 1 to %d days", maxDays)
	switch {
	case p.Days < 0 || p.Days > maxDays:
		return days, tooLong
	case p.Since == "":
		days.first = days.last.AddDate(0, 0, 1-cmp.Or(p.Days, defaultDays))
		return days, nil
	case p.Days != 0:
		return days, fault.New(fault.Usage, "days and since both say where the period begins").Hint("give one of them")
	}
	switch days.first, err = parseDay(p.Since); {
	case err != nil:
		return days, err
	case days.first.After(days.last):
		return days, fault.New(fault.Usage, "the period begins on %s, after its last day, %s", p.Since, days.last.Format(time.DateOnly))
	case !days.first.AddDate(0, 0, maxDays).After(days.last):
		return days, tooLong
	}
	return days, nil
}

func parseDay(text string) (time.Time, error) {
	day, err := time.Parse("2006-1-2", text)
	if err != nil {
		return day, fault.New(fault.Usage, "%.80q is not a date", text).Hint("write year-month-day, such as 2026-10-31")
	}
	return day, nil
}

// instants returns the start of the first day, and the start of the day after the last.
func (r dayRange) instants() (since, until time.Time) {
	return r.startOf(r.first), r.startOf(r.last.AddDate(0, 0, 1))
}

func (r dayRange) startOf(day time.Time) time.Time {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, r.zone)
	changed, nextChange := start.ZoneBounds()
	if start.Day() != day.Day() {
		return nextChange // the clocks skipped midnight
	}
	if before := start.Add(-time.Second); before.Day() == day.Day() {
		_, offset := changed.Add(-time.Second).Zone()
		return day.Add(-time.Duration(offset) * time.Second) // midnight came twice
	}
	return start
}
