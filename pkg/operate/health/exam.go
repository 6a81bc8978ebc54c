package health

import (
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
)

// exam is the check of one workspace.
type exam struct {
	*machine
	*Subject
	found []Finding
	// rec is opened by the first check that needs it.
	rec *record.Record
	// needsTick is set by a check that finds work which only spore tick would do.
	needsTick bool
}

// checks lists the checks, in the order that they run. Add a new check here.
func (e *exam) checks() []func() {
	switch {
	case e.IsBatch():
		return []func(){e.checkBatch}
	case e.Damage != nil:
		return []func(){e.checkDamage, e.checkApprovals}
	}
	return []func(){
		e.checkPlan, e.checkLastTurn, e.checkInbox, e.checkApprovals, e.checkProposals, e.checkSpending, e.checkChats, e.checkHooks,
		e.checkWaitingMessages, e.checkJobs, e.checkSchedules, e.checkWork, e.checkDeliveries, e.checkChanges, e.checkClock,
	}
}

func (e *exam) run() {
	for _, check := range e.checks() {
		check()
	}
	if e.rec != nil {
		e.rec.Close()
	}
}

// add adds a finding. It ignores nil.
func (e *exam) add(level Level, what *fault.Error, at time.Time) {
	if what != nil {
		e.found = append(e.found, Finding{Spore: e.Name, Level: level, Error: what, At: at})
	}
}

// problem adds a problem that lasts until it is fixed, and so cannot be dismissed.
func (e *exam) problem(what *fault.Error) { e.add(Problem, what, time.Time{}) }

// stop adds a problem that keeps every turn from starting.
func (e *exam) stop(what *fault.Error) {
	if what != nil {
		e.found = append(e.found, Finding{Spore: e.Name, Level: Problem, Error: what, Stops: true})
	}
}

// machineProblem adds a problem of the whole machine that affects this workspace.
func (e *exam) machineProblem(what *fault.Error) {
	if what != nil {
		e.found = append(e.found, Finding{Level: Problem, Error: what})
	}
}

// read runs body on a snapshot of the record. A failure is a finding.
func (e *exam) read(body func(record.Tx)) {
	var err error
	if e.rec == nil {
		e.rec, err = record.Open(e.Workspace)
	}
	if err == nil {
		err = e.rec.Read(body)
	}
	if err != nil && !e.gone() {
		e.problem(lookup.RecordProblem(e.Workspace, err))
	}
}

// gone reports whether the workspace was removed during the check, as old conversations are.
func (e *exam) gone() bool {
	_, err := lookup.Workspace(e.cfg, e.Name)
	return fault.Is(err, fault.UnknownSpore) && e.Home == e.cfg.Home
}

// isSpore is false for a conversation, whose schedules, hooks and settings belong to its spore.
func (e *exam) isSpore() bool { return e.Shared() == e.Workspace }

func (e *exam) checkDamage() {
	if e.gone() {
		return
	}
	damage := e.Damage
	if damage.Next == "" {
		damage = damage.Fix("fix it with `spore edit %s`", e.Lead().Name)
	}
	e.stop(damage)
}

// waitsFor returns an error that says what is waiting, and why.
func waitsFor(what string, hold *fault.Error) *fault.Error {
	return fault.New(hold.Type, "%s waits: %s", what, hold.Message).FixOf(hold)
}
