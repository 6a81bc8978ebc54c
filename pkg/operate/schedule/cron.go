package schedule

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/fault"
)

const (
	day = 24 * time.Hour
	// horizon is the most years between two matches: 29 February on one weekday, around 2100.
	horizon = 41
)

// set holds the values of one field, a bit each.
type set uint64

func (s set) has(value int) bool { return s>>value&1 == 1 }

// from is the least value that is at least value, or 64 and more if there is none.
func (s set) from(value int) int { return value + bits.TrailingZeros64(uint64(s>>value)) }

// cron is an expression of crontab(5). It deals in wall times: readings of a clock, carried as if in UTC.
type cron struct {
	minutes, hours, days, months, weekdays set
	// either says that a day need match only one of days and weekdays, as when neither starts with *.
	either bool
}

type cronField struct {
	into        *set
	what        string
	least, most int
	names       string
}

func parseCron(text string) (*cron, error) {
	words := strings.Fields(strings.ReplaceAll(expand(strings.ToLower(text)), ", ", ","))
	if len(words) != 5 {
		return nil, fault.New(frontmatter.Invalid, "%.60q is not five fields", text).
			Hint("write minute, hour, day, month and weekday, as in 0 9 * * 1-5, or at %s", atExample)
	}
	c := &cron{either: words[2][0] != '*' && words[4][0] != '*'}
	for i, field := range []cronField{
		{&c.minutes, "minute", 0, 59, ""}, {&c.hours, "hour", 0, 23, ""}, {&c.days, "day", 1, 31, ""},
		{&c.months, "month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
		{&c.weekdays, "weekday", 0, 7, "sun mon tue wed thu fri sat"},
	} {
		for item := range strings.SplitSeq(words[i], ",") {
			if err := field.add(item); err != nil {
				return nil, err
			}
		}
	}
	c.weekdays |= c.weekdays >> 7
	if c.next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fault.New(frontmatter.Invalid, "no date matches %.60q", text).Hint("name a day that the month has")
	}
	return c, nil
}

func expand(text string) string {
	switch text {
	case "@hourly":
		return "0 * * * *"
	case "@daily", "@midnight":
		return "0 0 * * *"
	case "@weekly":
		return "0 0 * * 0"
	case "@monthly":
		return "0 0 1 * *"
	case "@yearly", "@annually":
		return "0 0 1 1 *"
	}
	return text
}

// add reads one item of a list: *, a value or a range, perhaps with a step.
func (f cronField) add(item string) (err error) {
	span, stride, stepped := strings.Cut(item, "/")
	first, last, step := f.least, f.most, 1
	if stepped {
		if step, err = strconv.Atoi(stride); err != nil || step < 1 || step > f.most+1 {
			return fault.New(frontmatter.Invalid, "the step of the %s %.20q is not from 1 to %d", f.what, item, f.most+1).Hint("a step counts within its own field")
		}
	}
	if low, high, ranged := strings.Cut(span, "-"); span != "*" {
		if first, err = f.value(low); err != nil {
			return err
		}
		if ranged {
			last, err = f.value(high)
		} else if !stepped {
			last = first
		}
	}
	if f.what == "weekday" && last == 0 && first > 0 {
		last = 7
	}
	if err == nil && last < first {
		err = fault.New(frontmatter.Invalid, "the %s range %.20q runs backwards", f.what, item).Hint("write %d-%d,%d-%d", first, f.most, f.least, last)
	}
	for value := first; value <= last; value += step {
		*f.into |= 1 << value
	}
	return err
}

func (f cronField) value(text string) (int, error) {
	if at := slices.Index(strings.Fields(f.names), text); at >= 0 {
		return f.least + at, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < f.least || value > f.most {
		known := fmt.Sprintf("%d to %d", f.least, f.most)
		if f.names != "" {
			known += ", or one of " + f.names
		}
		return 0, fault.New(frontmatter.Invalid, "there is no %s %.20q", f.what, text).Hint("use %s", known)
	}
	return value, nil
}

// next is the first match at or after a wall time on the minute, or the zero time if there is none.
func (c *cron) next(wall time.Time) time.Time {
	for last := wall.Year() + horizon; wall.Year() <= last; {
		year, month, date := wall.Date()
		onDate, onWeekday := c.days.has(date), c.weekdays.has(int(wall.Weekday()))
		onDay := onDate && onWeekday || c.either && (onDate || onWeekday)
		switch minute := c.minutes.from(wall.Minute()); {
		case !c.months.has(int(month)):
			wall = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
		case !onDay || c.hours.from(wall.Hour()) > 23:
			wall = time.Date(year, month, date+1, 0, 0, 0, 0, time.UTC)
		case !c.hours.has(wall.Hour()) || minute > 59:
			wall = wall.Truncate(time.Hour).Add(time.Hour)
		default:
			return wall.Truncate(time.Hour).Add(time.Duration(minute) * time.Minute)
		}
	}
	return time.Time{}
}

// gapUnder finds two neighbouring matches that are less than least apart, and returns their distance, or else zero.
func (c *cron) gapUnder(least time.Duration) time.Duration {
	// Weekdays and leap years come round together in 28 years.
	start := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	first := c.next(start)
	last := first
	for wall := c.next(last.Add(time.Minute)); wall.Day() == first.Day() && wall.Sub(first) < day; wall = c.next(wall.Add(time.Minute)) {
		if gap := wall.Sub(last); gap < least {
			return gap
		}
		last = wall
	}
	span := last.Sub(first)
	for day-span < least && first.Year() <= start.Year()+28 {
		following := c.next(first.Add(span + time.Minute))
		if gap := following.Sub(first) - span; gap < least {
			return gap
		}
		first = following
	}
	return 0
}
