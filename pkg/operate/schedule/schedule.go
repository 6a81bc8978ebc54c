// Package schedule reads schedule files, and works out when they are due.
//
//	s, err := schedule.Parse("digest.cmk", text)
//	slot := s.Next(time.Now())
//
// cronexpr matches the expressions. It is given times without a zone, because with one it skips or repeats the slots around
// a daylight saving change.
package schedule

import (
	"net/url"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a small server may have no zone files

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const atExample = "2031-10-01T09:00:00+02:00"

// Schedule is a message, and when to send it.
type Schedule struct {
	When string `json:"when"`
	TZ   string `json:"tz,omitempty"`
	// Late is how long after its slot a run may still start. Zero means no limit.
	Late time.Duration `json:"late,omitempty"`
	// If is the shell command that must succeed first.
	If string `json:"if,omitempty"`
	address.Route
	// Fresh gives each slot a conversation of its own.
	Fresh bool `json:"fresh,omitempty"`
	// Mode is empty, ask or read-only.
	Mode string `json:"mode,omitempty"`
	// Ping has the addresses of monitoring services, which are told each time that the schedule has run.
	Ping address.List `json:"ping,omitempty"`
	Body string       `json:"body"`

	// Either cron and zone are set, or at.
	cron *cron
	zone *time.Location
	at   time.Time
	// hosts are the hosts of the schedule's URLs.
	hosts []netrule.Target
}

// Parse reads a file's text. The name is for errors.
func Parse(name string, text []byte) (*Schedule, error) {
	s, err := parse(name, text)
	if failure := fault.From(err, fault.BadSchedule); failure != nil && failure.Type == fault.BadDefinition {
		failure.Type = fault.BadSchedule
	}
	return s, err
}

func parse(name string, text []byte) (*Schedule, error) {
	document, err := frontmatter.Parse(name, text)
	if err != nil {
		return nil, err
	}
	s := &Schedule{Body: document.Body}
	gate, _ := document.Field("if")
	if gate.List {
		return nil, document.Errorf(gate.Line, "if takes a command, and this reads as a list").Hint("write test X in place of [ X ]")
	}
	err = document.Apply([]frontmatter.Rule{
		{Key: "when", Example: "0 9 * * 1-5", Required: true, Set: frontmatter.One(&s.When, s.readWhen)},
		{Key: "tz", Example: "Europe/Paris", MayBeEmpty: true, Set: frontmatter.One(&s.zone, loadZone)},
		{Key: "late", Example: "3h", MayBeEmpty: true, Set: frontmatter.One(&s.Late, readLate)},
		{Key: "if", Example: "test -s data/queue.txt", Set: func([]string) error {
			s.If = gate.WithComment() // only the shell knows whether a # is within quotes
			return nil
		}},
		s.addressRule(document, "to", &s.To),
		s.addressRule(document, "on-failure", &s.OnFailure),
		s.addressRule(document, "ping", &s.Ping),
		{Key: "conversation", Example: "fresh", Set: frontmatter.One(&s.Fresh, readConversation)},
		{Key: "mode", Example: "ask", Set: frontmatter.One(&s.Mode, readMode)},
	})
	switch {
	case err != nil:
		return nil, err
	case s.cron != nil && s.zone == nil:
		return nil, document.Errorf(document.Line("when"), "a cron expression needs its time zone").Hint("add a line such as tz: Europe/Paris, or tz: UTC")
	case s.cron == nil && s.zone != nil:
		return nil, document.Errorf(document.Line("tz"), "a date and time has its own offset, so tz has no meaning here").Hint("remove the line")
	case s.Body == "":
		return nil, document.Errorf(document.Line(""), "nothing follows the fields").Hint("write the message to send after this line")
	case s.zone != nil:
		s.TZ = s.zone.String()
	}
	return s, nil
}

func (s *Schedule) readWhen(text string) (_ string, err error) {
	text = strings.Join(strings.Fields(text), " ")
	instant, once := strings.CutPrefix(strings.ToUpper(text), "AT ")
	if !once {
		s.cron, err = parseCron(text)
		return text, err
	}
	if len(instant) > len(time.DateOnly) {
		instant = instant[:len(time.DateOnly)] + "T" + strings.ReplaceAll(instant[len(time.DateOnly)+1:], " ", "")
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z0700"} {
		if at, err := time.Parse(layout, instant); err == nil {
			s.at = at.Truncate(time.Second)
			return text, nil
		}
	}
	return "", fault.New(fault.BadSchedule, "%.60q is not a date and time with an offset", text).Hint("write at %s, or end with Z for UTC", atExample)
}

// zones caches time zones, so that a tick reads each zone file only once.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if known, found := zones.Load(name); found {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fault.New(fault.BadSchedule, "there is no time zone %.60q", name).Hint("use a name such as Europe/Paris or UTC, with its capitals; timedatectl list-timezones has them all")
	}
	zones.Store(name, zone)
	return zone, nil
}

func readLate(text string) (time.Duration, error) {
	late, err := units.ParseDuration(text)
	if err == nil && late < time.Minute {
		err = fault.New(fault.BadSchedule, "spore tick runs only once a minute").Hint("give 1m or more, or remove the line so that no slot is skipped")
	}
	return late, err
}

func readConversation(text string) (fresh bool, err error) {
	if text != "fresh" && text != "main" {
		err = fault.New(fault.BadSchedule, "%.40q is neither fresh nor main", text).Hint("with fresh, each slot gets a conversation of its own")
	}
	return text == "fresh", err
}

// readMode does not accept write. With it, an agent's schedule could override the mode of its definition.
func readMode(text string) (_ string, err error) {
	if text != "ask" && text != "read-only" {
		err = fault.New(fault.BadSchedule, "%.40q is neither ask nor read-only", text).Hint("remove the line to run as the spore's other turns do")
	}
	return text, err
}

// addressRule takes one address, or a list of them.
func (s *Schedule) addressRule(document *frontmatter.Document, key string, into *address.List) frontmatter.Rule {
	rule := frontmatter.Rule{Key: key, Example: "https://example.com/reports", Set: func(values []string) error {
		if len(values) > address.MaxList {
			return fault.New(fault.BadSchedule, "it has more than %d addresses", address.MaxList)
		}
		return frontmatter.Each((*[]string)(into), s.readTo)(values)
	}}
	if field, _ := document.Field(key); field.List {
		rule.Example = "[ops, mail]"
	}
	return rule
}

func (s *Schedule) readTo(text string) (string, error) {
	if form, rest, found := address.Find(text); found && form.Valid(rest) || address.IsName(text) {
		return text, nil
	}
	to, err := url.Parse(text)
	if err != nil || to.Scheme != "http" && to.Scheme != "https" || strings.Contains(text, " ") {
		return "", fault.New(fault.BadSchedule, "it is neither a URL nor a chat, nor the name of an address").
			Hint("write a name from spore address ls, https://HOST/PATH or %s; put several in brackets, as [ops, mail]", address.Examples())
	}
	if to.User != nil {
		return "", fault.New(fault.BadSchedule, "the URL holds a login, and the agent can read this file").Hint("remove it")
	}
	port := uint16(443)
	if to.Scheme == "http" {
		port = 80
	}
	host, err := netrule.ParseTarget(to.Host, port)
	s.hosts = append(s.hosts, host)
	return text, err
}
