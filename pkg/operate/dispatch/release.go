// Package dispatch runs the work that a spore has accepted, and retries it.
//
// It runs the routers on waiting webhooks and jobs' messages, and turns the webhooks that are due into work. It starts each
// work item in its conversation, records how the attempt ended, and then tries again or gives up.
//
// Only this package changes the state of open work, and only while it holds the spore's Releasing lock.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
)

// Release routes a spore's new webhooks and jobs' messages, and advances its work. It returns when to call it again, or the
// zero time.
//
// The messages keep waiting while the spore has a running turn, an unread message or an open question. They also keep
// waiting after an error, such as a turn that could not start.
func Release(ctx context.Context, host *spore.Host, name string) (next time.Time, err error) {
	if host.Starter.Launcher != nil {
		return launch.Call[time.Time](host.Starter.Launcher, launch.MethodRelease, name)
	}
	ws, err := host.Workspace(name)
	if err != nil {
		return next, err
	}
	r := release{host: host, now: time.Now, tell: func(clock.Ticked) {}}
	if lead := ws.Lead(); lead != ws { // the main conversation's record has the work that runs in this one
		_, err = new(r).run(ctx, lead, true)
		if summary, unknown := record.Summarize(ws); unknown == nil && summary.NextRelease.IsZero() && summary.Work.Open() == 0 {
			return next, err
		}
	}
	next, ownErr := r.run(ctx, ws, true)
	return next, errors.Join(err, ownErr)
}

// ReleaseOnTick is Release for a tick, which treats now as the present time. Unless wait is set, it does nothing if another
// process is releasing. It reports whether it queued a delivery.
func ReleaseOnTick(ctx context.Context, host *spore.Host, ws workspace.Workspace, now time.Time, wait bool, tell func(clock.Ticked)) (posted bool, err error) {
	began := time.Now()
	r := &release{host: host, now: func() time.Time { return now.Add(time.Since(began)) }, tell: tell, ticking: true}
	_, err = r.run(ctx, ws, wait)
	return r.posted, err
}

// release advances a spore's work and waiting messages. Only one process does so at a time.
type release struct {
	host    *spore.Host
	now     func() time.Time
	tell    func(clock.Ticked)
	ticking bool
	rec     *record.Record
	hooks   []hook.Hook
	// posted is set once a notice or a ping has been queued.
	posted bool
}

func (r *release) withLock(ws workspace.Workspace, wait bool, body func() error) error {
	duty, err := ws.Take(workspace.Releasing, wait)
	if duty == nil {
		return err
	}
	defer duty.Close()
	if r.rec, err = record.Open(ws); err != nil {
		return err
	}
	defer r.rec.Close()
	if err = body(); r.posted && !r.ticking {
		background.StartCourier(r.rec)
	}
	return err
}

func (r *release) run(ctx context.Context, ws workspace.Workspace, wait bool) (next time.Time, err error) {
	err = r.withLock(ws, wait, func() error {
		again, workErr := r.moveWork()
		due, err := r.releaseHeld(ctx)
		if next = earliest(again, due); r.ticking {
			workErr = errors.Join(workErr, r.reportGivenUp())
		}
		return cmp.Or(err, workErr)
	})
	return next, err
}

func (r *release) releaseHeld(ctx context.Context) (next time.Time, err error) {
	// The first pass also looks at webhooks that wait for a hook's limit, because the limit may have been raised.
	for first, again := true, (time.Time{}); ctx.Err() == nil; first = false {
		var held []record.Arrival
		var free bool
		err := r.rec.Read(func(tx record.Tx) { held, next, free = tx.Held(), earliest(tx.NextRelease(), again), mainIsFree(tx) })
		if err != nil || len(held) == 0 {
			return next, err
		}
		if r.hooks, err = hook.Load(r.host.ServerFile); err != nil && slices.ContainsFunc(held, fromHook) {
			return next, err
		}
		ready := func(a record.Arrival) bool {
			return !a.Routed || (free || r.hasOwnConversation(a)) && (!a.Due.After(r.now()) || first && a.Capped)
		}
		switch {
		case slices.ContainsFunc(held, ready):
			if err := r.pass(ctx, held); err != nil {
				return next, err
			}
			if again, err = r.moveWork(); err != nil {
				return next, err
			}
		case free:
			return next, nil
		default:
			return r.whileBusy(held)
		}
	}
	return next, ctx.Err()
}

// mainIsFree reports whether new work could start at once in the main conversation. Until then webhooks keep waiting, so
// that they can share a message.
func mainIsFree(tx record.Tx) bool {
	return tx.Free() && !slices.ContainsFunc(tx.OpenWork(), func(w record.Work) bool { return w.State == record.WorkWaiting && w.Conversation == "" })
}

func fromHook(a record.Arrival) bool {
	origin, _ := a.Sender()
	return origin == record.Hook
}

func (r *release) hasOwnConversation(a record.Arrival) bool {
	return fromHook(a) && r.hook(a.Hook).Conversation.Apart
}

// pass runs routers for a limited time, and then sends what is due. So a queue for a slow router delays nothing else.
func (r *release) pass(ctx context.Context, held []record.Arrival) (err error) {
	if err := launch.Admit(r.host.Config, r.rec.Workspace, record.Terms{}); err != nil {
		return cmp.Or(r.reportRefusal(held, fault.From(err, fault.StartFailed)), err)
	}
	if err := r.routeSome(ctx, held); err != nil {
		return err
	}
	var names []string
	due, now := map[string][]record.Arrival{}, r.now()
	for _, a := range held {
		if a.Routed && (a.Capped || !a.Due.After(now)) {
			if due[a.Hook] = append(due[a.Hook], a); len(due[a.Hook]) == 1 {
				names = append(names, a.Hook)
			}
		}
	}
	for _, name := range names {
		var free bool
		switch err = r.rec.Read(func(tx record.Tx) { free = mainIsFree(tx) }); {
		case err != nil:
		case !free && !r.hasOwnConversation(due[name][0]):
		case fromHook(due[name][0]):
			err = r.send(r.hook(name), due[name])
		default:
			err = r.sendJobMessages()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendJobMessages puts the jobs' messages in the inbox. It applies no limit, because jobs.perDay has already counted each one.
func (r *release) sendJobMessages() error {
	var sent []record.Arrival
	_, err := runner.Wake(r.rec.Workspace, func() error {
		return r.rec.Write(func(tx record.Tx) { sent = tx.ReleaseJobNews(r.now()) })
	})
	if err != nil {
		return err
	}
	for _, a := range sent {
		_, name := a.Sender()
		r.tell(clock.Ticked{Subject: "job " + name, Action: clock.ActionDelivered, Detail: a.Event})
	}
	return nil
}

// hook returns a hook's settings. It returns the defaults if the hook was removed or broken after it accepted a webhook.
func (r *release) hook(name string) hook.Hook {
	if k, _ := hook.Find(r.hooks, name); k.Problem == nil {
		return k
	}
	return hook.Default(name)
}
