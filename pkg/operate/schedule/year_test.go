package schedule

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// drawField returns a cron field, and the values that it stands for.
func drawField(t *rapid.T, least, most int) (text string, has [60]bool) {
	if rapid.Bool().Draw(t, "any") {
		step := rapid.SampledFrom([]int{1, 1, 2, 5}).Draw(t, "step")
		for value := least; value <= most; value += step {
			has[value] = true
		}
		return fmt.Sprint("*/", step), has
	}
	var items []string
	for range rapid.IntRange(1, 3).Draw(t, "items") {
		low := rapid.IntRange(least, most).Draw(t, "low")
		high := rapid.IntRange(low, most).Draw(t, "high")
		for value := low; value <= high; value++ {
			has[value] = true
		}
		items = append(items, fmt.Sprint(low, "-", high))
	}
	return strings.Join(items, ","), has
}

// reading is a minute of the year, with a wall time that the clocks reach or jump over then for the first time.
type reading struct {
	at                         time.Time
	minute, hour, day, weekday int
}

// watchClock reads a zone's clocks once a minute. It knows nothing of how Next finds a transition.
func watchClock(zone *time.Location, start, end time.Time) (readings []reading) {
	wallAt := func(at time.Time) time.Time {
		_, offset := at.In(zone).Zone()
		return at.Add(time.Duration(offset) * time.Second)
	}
	highest := wallAt(start)
	for at := start; !at.After(end); at = at.Add(time.Minute) {
		for wall := wallAt(at); highest.Before(wall); {
			highest = highest.Add(time.Minute)
			readings = append(readings, reading{at, highest.Minute(), highest.Hour(), highest.Day(), int(highest.Weekday())})
		}
	}
	return readings
}

func TestAYearInTenZones(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "6", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	start := time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)
	end := start.AddDate(1, 0, 0)
	for _, name := range strings.Fields(`UTC Europe/Paris America/New_York America/Santiago America/St_Johns
		Australia/Lord_Howe Pacific/Chatham Asia/Kathmandu Africa/Casablanca Antarctica/Troll`) {
		readings := watchClock(mustParse(t, "@daily", name).zone, start, end)
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			minute, minutes := drawField(t, 0, 59)
			hour, hours := drawField(t, 0, 23)
			date, dates := drawField(t, 1, 28)
			weekday, weekdays := drawField(t, 0, 6)
			if date[0] == '*' {
				date, dates = "*", [60]bool(slices.Repeat([]bool{true}, 60))
			}
			var slots []time.Time
			for _, r := range readings {
				onDay := dates[r.day] && weekdays[r.weekday] || date != "*" && weekday[0] != '*' && (dates[r.day] || weekdays[r.weekday])
				if onDay && hours[r.hour] && minutes[r.minute] && (len(slots) == 0 || !slots[len(slots)-1].Equal(r.at)) {
					slots = append(slots, r.at)
				}
			}
			s := mustParse(t, strings.Join([]string{minute, hour, date, "*", weekday}, " "), name)
			last := start
			for _, want := range slots {
				if last = s.Next(last); !last.Equal(want) {
					t.Fatalf("%s: a slot at %v, want %v", s.When, last, want.In(s.zone))
				}
			}

			// Ticks with outages between them settle the latest slot, once.
			var settled time.Time
			for now := start; ; {
				if now = now.Add(time.Duration(rapid.IntRange(1, 30*24*3600).Draw(t, "outage")) * time.Second); now.After(end) {
					break
				}
				passed, _ := slices.BinarySearchFunc(slots, now.Add(time.Nanosecond), time.Time.Compare)
				var want time.Time
				if passed > 0 && slots[passed-1].After(settled) {
					want = slots[passed-1]
				}
				if due := s.Due(start, settled, now); !due.Equal(want) {
					t.Fatalf("%s: at %v, %v is due, want %v", s.When, now, due, want)
				} else if !due.IsZero() {
					settled = due
				}
			}
		}))
	}
}
