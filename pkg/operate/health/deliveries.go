package health

import (
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
)

func (e *exam) checkChats() {
	if e.depth >= Settings && e.hasBots() && (e.isSpore() || e.alone) {
		for _, trouble := range destination.Obstacles(e.cfg, e.Lead().Name) {
			e.problem(trouble)
		}
	}
}

// checkRoute checks the addresses of a schedule or a hook.
func (e *exam) checkRoute(work string, route address.Route) {
	if e.depth < Settings {
		return
	}
	if why := destination.Check(e.cfg, e.Name, route); why != nil {
		e.problem(fault.New(fault.Undelivered, "%s cannot report: %s", work, why.Message).FixOf(why))
	} else if len(route.Trouble()) == 0 && len(notice.Owners(e.cfg, e.Name)) == 0 {
		e.found = append(e.found, Finding{Level: Advice, Error: fault.New(fault.NobodyTold, "some schedules or hooks have no address, so nobody is told when they fail").
			Fix("`spore address add %s KIND` gives all of them one", notice.Owner)})
	}
}

func (e *exam) checkDeliveries() {
	e.needsTick = e.needsTick || !e.Summary.NextDelivery.IsZero() && (e.Summary.Concerns || e.now.Sub(e.Summary.NextDelivery) > time.Minute)
	if !e.Summary.Concerns {
		return
	}
	e.read(func(tx record.Tx) {
		for _, d := range tx.FailingDeliveries() {
			trouble := fault.New(fault.Undelivered, "nothing has reached %s in %s: %s", address.Show(d.Address), short.Plural(d.Attempts, "attempt"), d.Error)
			if d.NextAt.IsZero() {
				trouble = notice.HintResend(trouble, d)
				e.add(Problem, trouble.Hint("it has been given up; %s", trouble.Next), d.At)
			} else {
				e.problem(trouble.Fix("ticks keep trying; `spore-tick --deliver %s` does so now", e.Name))
			}
		}
	})
}
