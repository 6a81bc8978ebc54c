package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spore/spore/pkg/fault"
)

func mustParse(t interface{ Fatal(...any) }, when, zone string) *Schedule {
	s, err := Parse("s.cmk", fmt.Appendf(nil, "---\nwhen: %s\ntz: %s\n---\nGo.", when, zone))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSlots(t *testing.T) {
	for _, c := range []struct{ when, zone, from, want string }{
		{"0 9 * * 1-5", "Europe/Berlin", "2026-10-23T09:00:00+02:00", "2026-10-26T09:00:00+01:00"},
		{"30 2 * * *", "Europe/Paris", "2027-03-27T12:00:00Z", "2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00"},
		{"30 2 * * *", "Europe/Paris", "2027-10-30T12:00:00Z", "2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00"},
		{"30 1 * * *", "America/New_York", "2027-11-07T01:10:00-05:00", "2027-11-08T01:30:00-05:00"},
		{"15 2 * * *", "Australia/Lord_Howe", "2027-10-02T12:00:00Z", "2027-10-03T02:30:00+11:00 2027-10-04T02:15:00+11:00"},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-03T12:00:00Z", "2027-04-04T01:45:00+11:00 2027-04-05T01:45:00+10:30"},
		{"0 12 * * *", "Pacific/Apia", "2011-12-29T13:00:00-10:00", "2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
		{"0 12 * * *", "Europe/Paris", "2040-12-31T00:00:00Z", "2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
		{"0 0 * * 6-7", "UTC", "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z 2027-01-03T00:00:00Z 2027-01-09T00:00:00Z"},
		{"0 0 * JAN Sat-Sun", "UTC", "2027-01-02T00:00:00Z", "2027-01-03T00:00:00Z 2027-01-09T00:00:00Z"},
		{"0 0 13 * 5", "UTC", "2027-01-08T00:00:00Z", "2027-01-13T00:00:00Z 2027-01-15T00:00:00Z"},
		{"0 0 */2 * 1", "UTC", "2027-01-01T00:00:00Z", "2027-01-11T00:00:00Z 2027-01-25T00:00:00Z"},
		{"0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"0 0 29 2 *", "UTC", "2099-12-31T00:00:00Z", "2104-02-29T00:00:00Z 2108-02-29T00:00:00Z"},
		{"0 0 29 2 */7", "UTC", "2088-03-01T00:00:00Z", "2128-02-29T00:00:00Z"},
		{"0 0 * * 5-7", "UTC", "2027-01-02T00:00:00Z", "2027-01-03T00:00:00Z 2027-01-08T00:00:00Z"},
		{"0 0 1-31 * 1", "UTC", "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z"},
		{"*/60 */24 * * *", "UTC", "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z"},
		{"at 2031-10-01 09:00 +02:00", "", "2027-01-01T00:00:00Z", "2031-10-01T09:00:00+02:00 0001-01-01T00:00:00Z"},
	} {
		s := mustParse(t, c.when, c.zone)
		slot, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range strings.FieldsSeq(c.want) {
			slot = s.Next(slot)
			got = append(got, slot.Format(time.RFC3339))
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s in %s after %s: %v, want %s", c.when, c.zone, c.from, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const daily = "when: @daily\ntz: UTC\n"
	for fields, want := range map[string]string{
		"when: 0 0 9 * * *":                   "not five fields",
		"when: @reboot":                       "not five fields",
		"when: 0 0 30 2 *":                    "no date matches",
		"when: 0 22-2 * * *":                  "write 22-23,0-2",
		"when: 0 0 * * FRI-MON":               "runs backwards",
		"when: */90 * * * *":                  "step",
		"when: */0 * * * *":                   "step",
		"when: 1,,2 * * * *":                  "no minute",
		"when: 0 0 L * *":                     "no day",
		"when: 0 9 * * *":                     "needs its time zone",
		"when: at 2031-10-01T09:00:00":        "with an offset",
		"when: at 2031-10-01T09:00Z\ntz: UTC": "tz has no meaning",
		"when: @daily\ntz: Local":             "no time zone",
		daily + "late: 5s":                    "once a minute",
		daily + "if: [ -s data/queue ]":       "test X",
		daily + "to: telegram:bot/@me":        "neither a URL nor a chat",
		daily + "to: me@example.com":          "neither a URL nor a chat",
		daily + "to: ruled+http://a.example/": "neither a URL nor a chat",
		daily + "to: https://u:p@a.example/":  "holds a login",
	} {
		_, err := Parse("s.cmk", []byte("---\n"+fields+"\n---\nGo."))
		if !fault.Is(err, fault.BadSchedule) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", fields, err, want)
		}
	}
}

func TestGapUnder(t *testing.T) {
	for when, least := range map[string]time.Duration{
		"*/25 * * * *": 10 * time.Minute, "0 1,23 * * *": 2 * time.Hour, "0 1,23 * * 1": 22 * time.Hour,
		"0 9 * * 1,6": 2 * day, "0 0 1,31 * *": day, "0 0 1 * *": 28 * day, "0 0 1 * 1": day,
	} {
		c := mustParse(t, when, "UTC").cron
		if at, above := c.gapUnder(least), c.gapUnder(least+time.Minute); at != 0 || above != least {
			t.Errorf("%s: gaps of %v and %v, want none under %v", when, at, above, least)
		}
	}
}

func TestAClockSetBack(t *testing.T) {
	s := mustParse(t, "@hourly", "UTC")
	hour := time.Date(2027, 1, 1, 9, 0, 0, 0, time.UTC)
	ahead := hour.AddDate(1, 0, 0)
	if due := s.Due(time.Time{}, ahead, hour.Add(time.Second)); !due.Equal(hour) {
		t.Errorf("a firing from a wrong clock silenced the schedule: %v", due)
	}
	if due := s.Due(hour.Add(-time.Hour), ahead, hour.Add(30*time.Minute)); !due.Equal(hour) {
		t.Errorf("after a firing from a wrong clock, a late tick skipped the slot: %v", due)
	}
	if due := s.Due(ahead, hour.Add(-time.Hour), hour.Add(30*time.Minute)); !due.Equal(hour) {
		t.Errorf("with a file from a wrong clock, a late tick skipped the slot: %v", due)
	}
	if due := s.Due(hour.Add(time.Second), ahead, hour.Add(time.Minute)); !due.IsZero() {
		t.Errorf("%v is due, and is older than the file", due)
	}
	if due := s.Due(ahead, time.Time{}, hour.Add(30*time.Minute)); !due.IsZero() {
		t.Errorf("caught up on %v, with the clock set back", due)
	}
}
