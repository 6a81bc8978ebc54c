// Package tick does whatever is due: it runs schedules, restarts turns and sends what is waiting.
package tick

import (
	"context"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// tickWidth is how many spores are ticked at once, so that a slow gate or receiver holds up no other.
const tickWidth = 16

// Options say how to tick.
type Options struct {
	// Now, if set, is used as the present time.
	Now time.Time
	// Deliver attempts the deliveries that are due, as a deliver.Courier does. Without it they wait.
	Deliver func(context.Context, workspace.Workspace) ([]record.Delivery, error)
	// Tell is called with each thing that the tick does, one call at a time.
	Tell func(clock.Ticked)
}

// sporeTick is the state of one tick for one spore.
type sporeTick struct {
	host *spore.Host
	ws   workspace.Workspace
	now  time.Time
	// summary is from the start of the tick. A step opens the record only if this shows that there is work.
	summary record.Summary
	tell    func(clock.Ticked)
	// posted is set by a step that has queued a delivery.
	posted     bool
	dispatched bool
}

// Run does whatever is due in every spore. A failure in one spore goes to Tell, and does not stop the others. Ticks may
// overlap. The calling process must not be confined by Landlock.
func Run(ctx context.Context, host *spore.Host, options Options) error {
	defer options.collectBatches(ctx, host) // last, as it may be slow
	spores, err := workspace.ListAll(host.Config.Home)
	if err != nil || len(spores) == 0 {
		return err
	}
	clock.MarkTick(host.Config)
	var steps []func(context.Context, *sporeTick) error
	if _, paused := host.Paused(); !paused {
		steps = append(steps, restartWaiting, fireSchedules, reapJobs, settleProposals, releaseHeld)
	}
	steps = append(steps, options.deliver)
	var telling sync.Mutex
	parallel.Each(len(spores), tickWidth, func(i int) {
		t := &sporeTick{host: host, ws: spores[i], now: options.Now, tell: func(ticked clock.Ticked) {
			telling.Lock()
			defer telling.Unlock()
			if ticked.Spore = spores[i].Name; options.Tell != nil {
				options.Tell(ticked)
			}
		}}
		t.run(ctx, steps)
	})
	return ctx.Err()
}

func (t *sporeTick) run(ctx context.Context, steps []func(context.Context, *sporeTick) error) {
	if t.now.IsZero() {
		t.now = time.Now()
	}
	var err error
	if t.summary, err = record.Summarize(t.ws); err != nil {
		t.tell(clock.Ticked{Action: clock.ActionBroken, Detail: err.Error()})
		return
	}
	for _, step := range steps {
		if ctx.Err() != nil {
			return
		}
		if err := step(ctx, t); err != nil {
			t.tell(clock.Ticked{Action: clock.ActionBroken, Detail: err.Error()})
		}
	}
}

func restartWaiting(_ context.Context, t *sporeTick) error {
	return clock.RestartWaiting(t.host.Config, t.ws, t.summary, t.now, t.tell)
}

func releaseHeld(ctx context.Context, t *sporeTick) error {
	due, work := t.summary.NextRelease, t.summary.Work
	if !t.dispatched && (!due.IsZero() && !due.After(t.now) || work.Open()+work.Untold > 0) {
		t.dispatch(ctx, false)
	}
	return nil
}

// dispatch advances the spore's work and waiting webhooks. Unless wait is set, it does nothing while another process is
// doing that.
func (t *sporeTick) dispatch(ctx context.Context, wait bool) {
	posted, err := dispatch.ReleaseOnTick(ctx, t.host, t.ws, t.now, wait, t.tell)
	if t.dispatched, t.posted = true, t.posted || posted; err != nil {
		t.tell(clock.Ticked{Subject: "hooks", Action: clock.ActionHeld, Detail: err.Error()})
	}
}

func (o Options) deliver(ctx context.Context, t *sporeTick) error {
	if due := t.summary.NextDelivery; o.Deliver == nil || !t.posted && (due.IsZero() || due.After(t.now)) {
		return nil
	}
	tried, err := o.Deliver(ctx, t.ws)
	for _, d := range tried {
		t.tell(Attempted(t.ws, d))
	}
	return err
}

// Attempted describes how an attempt at a delivery went.
func Attempted(ws workspace.Workspace, d record.Delivery) clock.Ticked {
	ticked := clock.Ticked{Spore: ws.Name, Subject: address.Show(d.Address), Action: clock.ActionDelivered}
	if d.DeliveredAt.IsZero() {
		ticked.Action, ticked.Detail = clock.ActionUndelivered, d.Error
	}
	return ticked
}
