package health

import (
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

// checkWork reports the oldest work with each kind of problem, and counts the rest.
func (e *exam) checkWork() {
	tally := e.Summary.Work
	if tally == (record.WorkTally{}) {
		return
	}
	e.needsTick = e.needsTick || tally.Retrying > 0
	var firsts []*fault.Error
	counts := map[fault.Type]int{}
	e.read(func(tx record.Tx) {
		for _, w := range tx.UnfinishedWork() {
			if trouble := w.Trouble(e.Name, e.now); trouble != nil {
				if counts[trouble.Type]++; counts[trouble.Type] == 1 {
					firsts = append(firsts, trouble)
				}
			}
		}
	})
	for _, trouble := range firsts {
		if more := counts[trouble.Type] - 1; more > 0 {
			trouble = trouble.Fix("%s; `spore work ls %s` lists %d more", trouble.Next, e.Name, more)
		}
		e.problem(trouble)
	}
	if tally.Retrying > 0 && counts[fault.WorkFailing] == 0 {
		e.add(Wait, fault.New(fault.WorkFailing, "some work has failed, and ticks will try it again").Fix("`spore work ls %s` lists it", e.Name), time.Time{})
	}
}

// wasWork reports whether a turn was an attempt at a work item. checkWork then decides whether its failure matters.
func (e *exam) wasWork(turn record.Turn) (was bool) {
	if turn.Origin.Automatic() && !turn.TookNothing() {
		e.read(func(tx record.Tx) {
			first, _ := tx.EnvelopeAfter(turn.InboxFrom)
			was = first.WorkNo != 0
		})
	}
	return was
}

// becameWork reports whether a slot that was too late became a work item, which checkWork reports.
func (e *exam) becameWork(f record.Firing) (became bool) {
	if f.Outcome == record.TooLate {
		e.read(func(tx record.Tx) { became = tx.Work(tx.LatestOf(record.Schedule, f.Schedule, "")).Slot.Equal(f.Due) })
	}
	return became
}
