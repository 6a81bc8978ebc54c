package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/cronexpr"

	"github.com/spore/spore/pkg/fault"
)

const (
	day = 24 * time.Hour
	// horizon is the most years between two matches: 29 February on one weekday, around 2100.
	horizon = 41
)

// cron is an expression of crontab(5). It works with wall times: what a clock on the wall reads, stored as if it were UTC.
type cron struct {
	// times has the minutes and hours of every day, and dates has the midnights of the days that match.
	times, dates cronexpr.Expression
	// weekdays, if set, must match as well as the day of the month. cronexpr accepts a date if either matches. crontab(5)
	// does that only if neither field starts with *.
	weekdays []int
	// last caches the latest search for a date. cronexpr lists a whole month for each search, and a day can have 1,440
	// slots.
	last atomic.Pointer[dateSearch]
}

type dateSearch struct{ from, found time.Time }

type cronField struct {
	what        string
	least, most int
	names       string
}

// parsed caches expressions, so that a tick parses each only once for all spores. Its size is limited, because agents write
// expressions.
var parsed struct {
	sync.Mutex
	byText map[string]*cron
}

const maxParsed = 1000

// maxCronText limits the work that an agent's files can give a tick. Listing every value of every field takes under half of
// it.
const maxCronText = 1000

func parseCron(text string) (*cron, error) {
	if len(text) > maxCronText {
		return nil, fault.New(fault.BadDefinition, "the expression is longer than %d bytes", maxCronText).Hint("name each value once")
	}
	parsed.Lock()
	defer parsed.Unlock()
	if c := parsed.byText[text]; c != nil {
		return c, nil
	}
	c, err := newCron(text)
	if err == nil {
		if parsed.byText == nil || len(parsed.byText) == maxParsed {
			parsed.byText = map[string]*cron{}
		}
		parsed.byText[strings.Clone(text)] = c
	}
	return c, err
}

// newCron checks each field, and hands cronexpr nothing but lists of numbers. Given the text itself, cronexpr would
// drop Sunday from 5-7, take a sixth field for the year, and accept ranges that match nothing.
func newCron(text string) (*cron, error) {
	words := strings.Fields(strings.ReplaceAll(expand(strings.ToLower(text)), ", ", ","))
	if len(words) != 5 {
		return nil, fault.New(fault.BadDefinition, "%.60q is not five fields", text).
			Hint("write minute, hour, day, month and weekday, as in 0 9 * * 1-5, or at %s", atExample)
	}
	var values []int
	lists := make([]string, len(words))
	for i, field := range []cronField{
		{"minute", 0, 59, ""}, {"hour", 0, 23, ""}, {"day", 1, 31, ""},
		{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
		{"weekday", 0, 7, "sun mon tue wed thu fri sat"},
	} {
		if lists[i], values = "*", nil; words[i] == "*" {
			continue
		}
		var err error
		if values, err = field.values(words[i]); err != nil {
			return nil, err
		}
		lists[i] = list(values)
	}
	c := &cron{}
	if words[2] != "*" && (words[2][0] == '*' || words[4][0] == '*') {
		lists[4], c.weekdays = "*", values
	}
	times, timesErr := cronexpr.Parse(strings.Join(lists[:2], " ") + " * * *")
	dates, datesErr := cronexpr.Parse("0 0 " + strings.Join(lists[2:], " "))
	if err := cmp.Or(timesErr, datesErr); err != nil {
		return nil, fault.New(fault.BadDefinition, "%.60q: %w", text, err)
	}
	c.times, c.dates = *times, *dates
	if c.next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fault.New(fault.BadDefinition, "no date matches %.60q", text).Hint("name a day that the month has")
	}
	return c, nil
}

func list(values []int) string {
	var text []byte
	for _, value := range values {
		text = strconv.AppendInt(append(text, ','), int64(value), 10)
	}
	return string(text[1:])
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

// values returns the numbers that a field matches, in order. Sunday is 0.
func (f cronField) values(text string) ([]int, error) {
	var values []int
	for item := range strings.SplitSeq(text, ",") {
		more, err := f.item(item)
		if err != nil {
			return nil, err
		}
		for _, value := range more {
			if at, found := slices.BinarySearch(values, value); !found {
				values = slices.Insert(values, at, value)
			}
		}
	}
	return values, nil
}

// item reads *, a value or a range, perhaps with a step.
func (f cronField) item(item string) (values []int, err error) {
	span, stride, stepped := strings.Cut(item, "/")
	first, last, step := f.least, f.most, 1
	if stepped {
		if step, err = strconv.Atoi(stride); err != nil || step < 1 || step > f.most+1 {
			return nil, fault.New(fault.BadDefinition, "the step of the %s %.20q is not from 1 to %d", f.what, item, f.most+1).Hint("a step counts within its own field")
		}
	}
	if low, high, ranged := strings.Cut(span, "-"); span != "*" {
		if first, err = f.value(low); err != nil {
			return nil, err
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
		err = fault.New(fault.BadDefinition, "the %s range %.20q runs backwards", f.what, item).Hint("write %d-%d,%d-%d", first, f.most, f.least, last)
	}
	for value := first; value <= last; value += step {
		if values = append(values, value); f.what == "weekday" {
			values[len(values)-1] %= 7
		}
	}
	return values, err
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
		return 0, fault.New(fault.BadDefinition, "there is no %s %.20q", f.what, text).Hint("use %s", known)
	}
	return value, nil
}

// next returns the first match at or after wall, which is a whole minute. It returns the zero time if there is none.
func (c *cron) next(wall time.Time) time.Time {
	for {
		date, found := c.nextDate(wall.Truncate(day))
		if !found {
			return time.Time{}
		}
		// Every day has the same times, so look them up on a date within cronexpr's range.
		known, times := time.Unix(0, 0).UTC().Add(day), c.times // copy it, because Next modifies its expression
		if clock := times.Next(known.Add(max(0, wall.Sub(date)) - time.Second)).Sub(known); clock < day {
			return date.Add(clock)
		}
		wall = date.Add(day)
	}
}

// nextDate returns the first matching midnight at or after the midnight from. The zero time is a valid midnight, so a bool
// says whether one was found.
func (c *cron) nextDate(from time.Time) (time.Time, bool) {
	if last := c.last.Load(); last != nil && !from.Before(last.from) && !from.After(last.found) {
		return last.found, true
	}
	dates, start := c.dates, from
	for last := from.Year() + horizon; from.Year() <= last; {
		shift := equivalentYear(from.Year()) - from.Year()
		found := dates.Next(from.AddDate(shift, 0, 0).Add(-time.Second))
		switch date := found.AddDate(-shift, 0, 0); {
		case found.IsZero():
			return found, false
		case date.Year() != from.Year():
			from = time.Date(from.Year()+1, 1, 1, 0, 0, 0, 0, time.UTC)
		case c.weekdays != nil && !slices.Contains(c.weekdays, int(date.Weekday())):
			from = date.Add(day)
		default:
			c.last.Store(&dateSearch{start, date})
			return date, true
		}
	}
	return time.Time{}, false
}

// equivalentYear returns a year that has the same calendar as year, and that cronexpr can handle. cronexpr's years end in 2099, and
// the result must still have a leap day after it.
func equivalentYear(year int) int {
	if 1970 <= year && year < 2096 {
		return year
	}
	weekday := func(year int, month time.Month) time.Weekday {
		return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Weekday()
	}
	twin := 2001
	for weekday(twin, time.January) != weekday(year, time.January) || weekday(twin, time.March) != weekday(year, time.March) {
		twin++
	}
	return twin
}

// gapUnder looks for two consecutive matches that are less than least apart. It returns their distance, or zero if there are
// none.
func (c *cron) gapUnder(least time.Duration) time.Duration {
	// The pattern of weekdays and leap years repeats every 28 years.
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
