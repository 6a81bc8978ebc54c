package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/record"
)

// recheck is how soon to look at a busy spore again, in case its runner dies before it releases the waiting messages.
const recheck = 30 * time.Second

// whileBusy handles the waiting messages of a busy spore, and returns when to look again. The messages that are due are
// released when the turn ends.
func (r *release) whileBusy(held []record.Arrival) (next time.Time, err error) {
	now := r.now()
	next = now.Add(recheck)
	var waiting []string
	for _, a := range held {
		if a.Due.After(now) && a.Due.Before(next) {
			next = a.Due
		} else if origin, name := a.Sender(); origin == record.Hook && !a.Due.After(now) && !slices.Contains(waiting, name) {
			waiting = append(waiting, name)
		}
	}
	summary, err := r.rec.Summarize()
	switch {
	case err != nil || len(waiting) == 0:
		return next, err
	case summary.Last.StopReason == event.Question && summary.Waiting == 0:
		return next, r.reportQuestion(summary.Last, waiting)
	}
	return next, clock.RestartWaiting(r.host.Config, r.rec.Workspace, summary, now, r.tell)
}

// reportQuestion reports, once for each hook, that its webhooks wait for a person to answer a question.
func (r *release) reportQuestion(asking record.Turn, names []string) error {
	hold := clock.AwaitsAnswer(r.rec.Workspace, asking)
	for _, name := range names {
		r.tell(clock.Ticked{Subject: "hook " + name, Action: clock.ActionHeld, Detail: hold.Error()})
		if asking.Origin == record.Hook && asking.Source == name { // the question itself went to this hook's address
			continue
		}
		if err := r.reportHold(name, asking.TurnID, hold); err != nil {
			return err
		}
	}
	return nil
}

// reportRefusal reports, once for each hook, that no turn can start for its webhooks. A pause is not reported, because
// whoever paused knows of it.
func (r *release) reportRefusal(held []record.Arrival, hold *fault.Error) error {
	seen := map[string]bool{}
	for _, a := range held {
		if fromHook(a) && !seen[a.Hook] && hold.Type != fault.Paused {
			seen[a.Hook] = true
			if err := r.reportHold(a.Hook, fmt.Sprint(hold.Type, ":", a.ArrivalNo), hold); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *release) reportHold(hookName, occasion string, hold *fault.Error) error {
	d := record.Delivery{Key: "held:hook:" + hookName + ":" + occasion, Notice: hold, Origin: record.Hook, Source: hookName}
	addresses := r.hook(hookName).Route.Trouble()
	if len(addresses) == 0 {
		addresses = notice.Owners(r.host.Config, r.rec.Workspace.Name)
	}
	told := len(addresses) == 0
	if err := r.rec.Read(func(tx record.Tx) { told = told || tx.Posted(d.Key) }); err != nil || told {
		return err
	}
	r.posted = true
	return r.rec.Write(func(tx record.Tx) {
		notice.PostShared(r.host.Config, tx, r.rec.Workspace.Name, notice.SharedCause(hold.Type, hold.Message), addresses, d)
	})
}
