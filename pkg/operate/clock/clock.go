// Package clock reports the state of a spore's schedules, and whether spore tick is running. Package tick acts on that
// state.
package clock

import (
	"cmp"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// ScheduleState is a schedule, with its last and next slots.
type ScheduleState struct {
	schedule.File
	// Last is the latest slot that a tick ran or skipped.
	Last record.Firing `json:"last,omitzero"`
	// Due is the slot that waits for a tick, and Next is the next one in the future.
	Due  time.Time `json:"due,omitzero"`
	Next time.Time `json:"next,omitzero"`
	// Held is why no slot could run now.
	Held *fault.Error `json:"held,omitempty"`
}

// Clock is one spore's schedules at one moment.
type Clock struct {
	cfg       *config.Config
	Workspace workspace.Workspace
	Record    *record.Record
	terms     schedule.Terms
	Files     []schedule.File
	Now       time.Time
}

func scheduleTerms(cfg *config.Config, ws workspace.Workspace) (schedule.Terms, error) {
	def, err := definition.Load(ws.Path(workspace.Definition))
	if err != nil {
		return schedule.Terms{}, err
	}
	return schedule.Terms(def.ScheduleTerms(cfg.Contain, cfg.AddressesOpenTo(ws.Lead().Name)...)), nil
}

// Open opens a spore's record, and sets the Problem of each file that the definition does not allow. The caller closes the
// record.
func Open(cfg *config.Config, ws workspace.Workspace, files []schedule.File, now time.Time) (*Clock, error) {
	terms, err := scheduleTerms(cfg, ws)
	if err != nil {
		return nil, err
	}
	terms.Judge(files, func(f schedule.File) bool { return f.ByOwner(ws) })
	rec, err := record.Open(ws)
	return &Clock{cfg: cfg, Workspace: ws, Record: rec, terms: terms, Files: files, Now: now}, err
}

// States returns the state of each schedule. It does not set Held.
func (c *Clock) States() (states []ScheduleState, err error) {
	err = c.Record.Read(func(tx record.Tx) {
		latest := tx.LatestFirings()
		for _, f := range c.Files {
			state := ScheduleState{File: f, Last: latest[f.Name]}
			if f.Problem == nil {
				state.Next = f.Next(c.Now)
				if due := f.Due(f.Changed, state.Last.Due, c.Now); !due.IsZero() && !tx.Settled(f.Name, due) {
					state.Due = due
				}
			}
			states = append(states, state)
		}
	})
	return states, err
}

// Hold returns why a schedule's slot must wait, or nil. An earlier failure is no reason to wait.
func (c *Clock) Hold(f schedule.File) *fault.Error {
	var last record.Turn
	var taken, sent int64
	var spentAt time.Time
	var previous record.Work
	err := c.Record.Read(func(tx record.Tx) {
		last, previous = tx.LastTurn(), tx.Work(tx.LatestOf(record.Schedule, f.Name, ""))
		if taken, sent = tx.Inbox(); c.terms.Count > 0 {
			spentAt = tx.FiredAt(c.terms.Count, c.Now)
		}
	})
	// A tick can come at any second of its minute. Counting the seconds would make each run later than the last.
	free := spentAt.Truncate(time.Minute).Add(c.terms.Interval)
	switch _, running := c.Workspace.Holder(); {
	case err != nil:
		return fault.From(err, fault.Internal)
	case f.Fresh && previous.State == record.WorkRunning && previous.Error == "", !f.Fresh && (last.Open() || sent > taken && running):
		return TurnRuns()
	case !f.Fresh && sent > taken:
		return cmp.Or(fault.From(launch.Admit(c.cfg, c.Workspace, record.Terms{}), fault.Usage), fault.New(fault.Busy, "earlier messages wait for their turn"))
	case !f.Fresh && last.StopReason == event.Question:
		return AwaitsAnswer(c.Workspace, last)
	case free.After(c.Now):
		return fault.New(fault.GrantSpent, "the schedules field allows %s in %s", short.Plural(c.terms.Count, "firing"), short.Duration(c.terms.Interval)).
			Hint("the next may be at %s", free.Local().Format("2006-01-02 15:04 MST"))
	}
	return fault.From(launch.Admit(c.cfg, c.Workspace, record.Terms{}), fault.Usage)
}

// AwaitsAnswer is the error for a conversation that waits for an answer. It leaves out the question, because it is also sent
// to people other than the one who was asked.
func AwaitsAnswer(ws workspace.Workspace, asking record.Turn) *fault.Error {
	return fault.New(fault.AwaitsAnswer, "turn %d waits for the answer to its question", asking.TurnNo).
		Fix("read it with `spore show %s`, and answer with `spore send %[1]s ANSWER`", ws.Name)
}

// TurnRuns is the error for a conversation that must wait for its running turn.
func TurnRuns() *fault.Error { return fault.New(fault.Busy, "a turn is running") }

// WhySkipped explains a slot that sent no message. It returns nil for any other slot.
func WhySkipped(ws workspace.Workspace, f record.Firing) *fault.Error {
	slot, rehearse := f.Due.Local().Format("2006-01-02 15:04 MST"), "spore schedule run "+ws.Name+" "+f.Schedule
	switch f.Outcome {
	case record.Gated:
		if GateComplained(f) {
			return fault.New(fault.GateFailed, "the gate of %s said no at %s, but it printed an error (%s)", f.Schedule, slot, f.Detail).
				Hint("fix the schedule's if line, and try it with %s; if that error is expected, add 2>/dev/null to the command", rehearse)
		}
		return fault.New(fault.GateClosed, "the gate of %s said no at %s (%s)", f.Schedule, slot, f.Detail).Hint("if that is wrong, fix the schedule's if line; %s --force skips the gate", rehearse)
	case record.GateFailed:
		return fault.New(fault.GateFailed, "the gate of %s failed at %s (%s)", f.Schedule, slot, f.Detail).Hint("fix the schedule's if line, and try it with %s", rehearse)
	case record.TooLate:
		return fault.New(fault.TooLate, "%s missed its slot of %s: %s", f.Schedule, slot, f.Detail).Hint("%s runs it now", rehearse)
	}
	return nil
}
