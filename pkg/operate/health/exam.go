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
	// needsTick is set by a check that has met work which only a tick would do.
	needsTick bool
}

// checks run in this order. To teach health something new, add one here.
func (e *exam) checks() []func() {
	switch {
	case e.IsBatch():
		return []func(){e.checkBatch}
	case e.Damage != nil:
		return []func(){e.checkDamage, e.checkApprovals}
	}
	return []func(){
		e.checkPlan, e.checkLastTurn, e.checkInbox, e.checkApprovals, e.checkProposals, e.checkSpending, e.checkChats, e.checkHooks,
		e.checkHeld, e.checkJobs, e.checkSchedules, e.checkWork, e.checkDeliveries, e.checkChanges, e.checkClock,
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

// add does nothing with nil.
func (e *exam) add(level Level, what *fault.Error, at time.Time) {
	if what != nil {
		e.found = append(e.found, Finding{Spore: e.Name, Level: level, Error: what, At: at})
	}
}

// problem is for a state of affairs, which lasts until it is mended.
func (e *exam) problem(what *fault.Error) { e.add(Problem, what, time.Time{}) }

// stop is for a problem that lets no turn start.
func (e *exam) stop(what *fault.Error) {
	if what != nil {
		e.found = append(e.found, Finding{Spore: e.Name, Level: Problem, Error: what, Stops: true})
	}
}

// machineProblem is for a trouble of the machine's that holds this workspace up.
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

// isSpore is false for a conversation, whose schedules, hooks and settings are its spore's.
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

// waitsFor names what a hold keeps back.
func waitsFor(what string, hold *fault.Error) *fault.Error {
	return fault.New(hold.Type, "%s waits: %s", what, hold.Message).FixOf(hold)
}
