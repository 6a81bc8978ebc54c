package health

import (
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/record"
)

func (e *exam) checkHooks() {
	for _, k := range e.hooksOf[e.Name] {
		if !e.hooksServed() {
			e.machineProblem(fault.New(fault.HooksNotServed, "spore-api is not running, so no webhook can arrive").Fix("run `spore-api`, or `spore service enable --now api`"))
		}
		if k.Problem != nil {
			e.problem(k.Problem)
			continue
		}
		if _, unset := k.Verify.Secret(e.cfg.Env); unset != nil {
			e.problem(fault.New(fault.MissingKey, "the hook %s has no secret: %s is not set", k.Name, k.Verify.Variable).
				Hint("add the secret that its sender has to %s, as %s=VALUE", e.cfg.EnvironmentPath(), k.Verify.Variable))
		}
		e.checkRoute("the hook "+k.Name, k.Route)
		if !e.Summary.Concerns {
			continue
		}
		e.read(func(tx record.Tx) {
			if last := tx.Arrivals(k.Name, 1); len(last) == 1 && last[0].Outcome == record.Refused {
				e.add(Problem, fault.New(fault.HookRefused, "hook %s refused its last request, %s: %s", k.Name, short.Ago(last[0].LastAt), last[0].Detail).
					Fix("`spore hook log %s` lists what it refused", k.Name), last[0].LastAt)
			}
		})
	}
}

// checkWaitingMessages checks the webhooks and jobs' messages that wait outside the inbox. It reports each sender once.
func (e *exam) checkWaitingMessages() {
	if e.Summary.NextRelease.IsZero() {
		return
	}
	e.read(func(tx record.Tx) {
		told := map[string]bool{}
		for _, held := range tx.Held() {
			if !told[held.Hook] {
				trouble := e.whyWaiting(held)
				told[held.Hook] = trouble != nil
				e.problem(trouble)
			}
		}
	})
}

func (e *exam) whyWaiting(a record.Arrival) *fault.Error {
	const patience = 2 * time.Minute // a server releases these at once, and does not wait for a tick
	origin, name := a.Sender()
	what, ofJob := "a request to the hook "+name, origin == record.FromJob
	if ofJob {
		what, e.needsTick = "a message from the job "+name, e.needsTick || !e.Running && e.Summary.Waiting == 0 && e.Summary.Last.StopReason != event.Question
	}
	switch due := !a.Due.After(e.now); {
	case e.Running && due:
	case e.Summary.Last.StopReason == event.Question && (due || ofJob):
		return waitsFor(what, clock.AwaitsAnswer(e.Workspace, e.Summary.Last))
	case e.now.Sub(a.Due) > patience:
		return fault.New(fault.HookOverdue, "%s was due %s, and is still waiting", what, short.Ago(a.Due)).
			Fix("once a turn can start, a running spore-api or `spore tick` releases it")
	case a.Capped:
		return fault.New(fault.HookCapped, "hook %s has reached its limit, and delays webhooks until %s", name, a.Due.Local().Format("Jan 2 15:04")).
			Hint("raise its perHour or perDay in hooks.json")
	}
	return nil
}
