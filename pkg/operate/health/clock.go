package health

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
)

// patience is how long work may be due before it counts as overdue.
const patience = 5 * time.Minute

func (e *exam) checkSchedules() {
	if !e.isSpore() {
		return
	}
	files, err := schedule.ReadDir(e.Dir)
	e.problem(fault.From(err, fault.BadSchedule))
	if len(files) == 0 {
		return
	}
	terms := schedule.Terms(e.Definition.ScheduleTerms(e.cfg.Contain, e.cfg.AddressesOpenTo(e.Name)...))
	terms.AnyAddress = e.depth < Settings
	terms.Judge(files, func(f schedule.File) bool { return f.ByOwner(e.Workspace) })
	holds := e.holds(files)
	for _, f := range files {
		if f.Problem != nil {
			e.problem(f.Problem)
			continue
		}
		e.checkRoute("the schedule "+f.Name, f.TrustedRoute(e.Workspace))
		e.checkSlots(f, holds[f.Name])
	}
}

func (e *exam) due(f schedule.File) time.Time {
	if f.Problem != nil {
		return time.Time{}
	}
	return f.Due(f.Changed, e.Summary.Firings[f.Name].Due, e.now)
}

// holds returns what keeps each schedule from running. That is slow to work out, and each cause is also a finding of its
// own. So when many spores are checked, it is done only for those with a finding or a due slot.
func (e *exam) holds(files []schedule.File) map[string]*fault.Error {
	mayHold := func(f Finding) bool { return f.Level != Advice && f.Type != fault.HooksNotServed }
	isDue := func(f schedule.File) bool { return !e.due(f).IsZero() }
	if e.depth < Plans || !e.alone && (e.paused || !slices.ContainsFunc(e.found, mayHold) && !slices.ContainsFunc(files, isDue)) {
		return nil
	}
	states, err := clock.Schedules(e.cfg, e.Name)
	e.problem(fault.From(err, fault.Internal))
	holds := map[string]*fault.Error{}
	for _, state := range states {
		if state.Held != nil && state.Held.Type != fault.Busy {
			holds[state.Name] = state.Held
		}
	}
	return holds
}

func (e *exam) checkSlots(f schedule.File, hold *fault.Error) {
	last, due, next := e.Summary.Firings[f.Name], e.due(f), f.Next(e.now)
	overdue := !due.IsZero() && e.now.Sub(due) > patience && !e.Running && e.Summary.Work.Running == 0 && !e.paused && e.clockStopped() == nil
	if overdue { // if the system clock was set back, the slot may have been handled already
		e.read(func(tx record.Tx) { overdue = !tx.Settled(f.Name, due) })
	}
	e.needsTick = e.needsTick || !due.IsZero() || !next.IsZero()
	if skipped := clock.WhySkipped(e.Workspace, last); last.Outcome == record.Gated && !clock.GateComplained(last) {
		e.add(Wait, skipped, time.Time{})
	} else if !e.becameWork(last) {
		e.add(Problem, skipped, last.At)
	}
	switch {
	case hold != nil && overdue && hold.Type != fault.GrantSpent:
		e.problem(waitsFor("the schedule "+f.Name, hold))
	case hold != nil:
		e.add(Wait, waitsFor("the schedule "+f.Name, hold), time.Time{})
	case overdue && !e.atScheduleLimit():
		e.problem(fault.New(fault.Overdue, "the schedule %s was due %s, and has not run", f.Name, short.Ago(due)).Fix("`spore schedule ls %s` says what it waits for", e.Name))
	case due.IsZero() && next.IsZero() && last.Due.IsZero():
		e.problem(fault.New(fault.BadSchedule, "the time of %s had passed when it was written", f.Name).Hint("give it a future time"))
	}
}

// atScheduleLimit reports whether the schedules have already run as often as the definition allows for now.
func (e *exam) atScheduleLimit() (spent bool) {
	if terms := e.Definition.ScheduleTerms(e.cfg.Contain); terms.Count > 0 {
		e.read(func(tx record.Tx) { spent = tx.FiredAt(terms.Count, e.now).Add(terms.Interval).After(e.now) })
	}
	return spent
}

// checkJobs finds the jobs that have died. The next tick or turn records their ends.
func (e *exam) checkJobs() {
	for _, jobNo := range e.Summary.OpenJobs {
		if e.RunsJob(jobNo) {
			continue
		}
		e.read(func(tx record.Tx) {
			if j := tx.Job(jobNo); j.EndedAt.IsZero() {
				e.problem(fault.New(fault.Crashed, "the job %s died before it recorded an end", j.Name).Fix("`spore tick` records that, and tells the agent"))
			}
		})
	}
}

func (e *exam) checkClock() {
	if e.needsTick {
		e.machineProblem(e.clockStopped())
	}
}
