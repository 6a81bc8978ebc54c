package spore

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/ui/render"
)

const (
	// tickMark, in the home, was last changed by the last tick.
	tickMark = ".ticked"
	// tickWidth is how many spores are visited at once, so that a slow gate or receiver holds up no other.
	tickWidth = 16
	// restartPause is how long a message waits after its turn could not start.
	restartPause = 15 * time.Minute
)

// Action is what a tick did about something. A record.FiringOutcome is one too.
type Action string

// The actions that settle no slot.
const (
	ActionHeld        Action = "held"
	ActionRestarted   Action = "restarted"
	ActionDelivered   Action = "delivered"
	ActionUndelivered Action = "undelivered"
	// ActionBroken is for what no later tick will mend.
	ActionBroken Action = "broken"
)

// Ticked is one thing that a tick did, or could not do.
type Ticked struct {
	Spore string `json:"spore"`
	// Subject is a schedule's name, or what else it concerns.
	Subject string    `json:"subject,omitempty"`
	Action  Action    `json:"action"`
	Due     time.Time `json:"due,omitzero"`
	Detail  string    `json:"detail,omitempty"`
}

// TickOptions say how to tick.
type TickOptions struct {
	// Now stands for the present, if it is set.
	Now time.Time
	// Deliver attempts the deliveries that are due, as a deliver.Courier does. Without it they wait.
	Deliver func(context.Context, workspace.Workspace) ([]record.Delivery, error)
	// Tell hears of each thing as it is done, one at a time.
	Tell func(Ticked)
}

// visit is one tick's look at one spore.
type visit struct {
	host *Host
	ws   workspace.Workspace
	now  time.Time
	// summary is from the start of the visit. A step opens the record only if this shows that there is work.
	summary record.Summary
	tell    func(Ticked)
	// posted is set by a step that has queued a delivery.
	posted bool
}

// Tick does what has fallen due in every spore. Whatever goes wrong in one is told, and stops no other.
// Ticks may overlap. The calling process must not be Landlocked.
func (h *Host) Tick(ctx context.Context, options TickOptions) error {
	spores, err := workspace.List(h.Config.Home)
	if err != nil || len(spores) == 0 {
		return err
	}
	_ = os.WriteFile(filepath.Join(h.Config.Home, tickMark), []byte("\n"), 0o600) // a full disk must not stop the rest
	var steps []func(context.Context, *visit) error
	if _, paused := h.Paused(); !paused {
		steps = append(steps, restartWaiting, fireSchedules, reapJobs, releaseOnTick)
	}
	steps = append(steps, options.deliver)
	var telling sync.Mutex
	inParallel(len(spores), tickWidth, func(i int) {
		v := &visit{host: h, ws: spores[i], now: options.Now, tell: func(ticked Ticked) {
			telling.Lock()
			defer telling.Unlock()
			if ticked.Spore = spores[i].Name; options.Tell != nil {
				options.Tell(ticked)
			}
		}}
		v.take(ctx, steps)
	})
	return ctx.Err()
}

func (v *visit) take(ctx context.Context, steps []func(context.Context, *visit) error) {
	if v.now.IsZero() {
		v.now = time.Now()
	}
	var err error
	if v.summary, err = record.Summarize(v.ws); err != nil {
		v.tell(Ticked{Action: ActionBroken, Detail: err.Error()})
		return
	}
	for _, step := range steps {
		if ctx.Err() != nil {
			return
		}
		if err := step(ctx, v); err != nil {
			v.tell(Ticked{Action: ActionBroken, Detail: err.Error()})
		}
	}
}

// restartWaiting starts a runner where one has died, or has left messages that it could not start on.
func restartWaiting(_ context.Context, v *visit) error {
	last := v.summary.Last
	if !last.Open() && v.summary.Waiting == 0 {
		return nil
	}
	if _, running := v.ws.Holder(); running {
		return nil
	}
	detail := "its runner had died"
	if !last.Open() {
		if last.TookNothing() && last.Error != "" && v.now.Sub(last.EndedAt).Abs() < restartPause {
			return nil
		}
		detail = render.Plural(v.summary.Waiting, "message") + " waited"
		if err := v.host.admits(v.ws, record.Terms{}); err != nil {
			v.tell(Ticked{Subject: "inbox", Action: ActionHeld, Detail: err.Error()})
			return nil
		}
	}
	started, err := runner.Wake(v.ws, nil)
	if started {
		v.tell(Ticked{Subject: "inbox", Action: ActionRestarted, Detail: detail})
	}
	return err
}

func (o TickOptions) deliver(ctx context.Context, v *visit) error {
	if due := v.summary.NextDelivery; o.Deliver == nil || !v.posted && (due.IsZero() || due.After(v.now)) {
		return nil
	}
	tried, err := o.Deliver(ctx, v.ws)
	for _, d := range tried {
		v.tell(Attempted(v.ws, d))
	}
	return err
}

// Attempted tells how an attempt at a delivery went.
func Attempted(ws workspace.Workspace, d record.Delivery) Ticked {
	ticked := Ticked{Spore: ws.Name, Subject: ShortAddress(d.Address), Action: ActionDelivered}
	if d.DeliveredAt.IsZero() {
		ticked.Action, ticked.Detail = ActionUndelivered, d.Error
	}
	return ticked
}

// LastTick is when the clock last ticked, or the zero time.
func (h *Host) LastTick() time.Time {
	info, err := os.Stat(filepath.Join(h.Config.Home, tickMark))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// NoTick is the type of the silence of a spore that waits for a clock that does not tick.
const NoTick fault.Type = "NO_TICK"

// ClockStopped says why nothing will fire, or is nil if the clock ticks.
func (h *Host) ClockStopped() *Error {
	const patience = 5 * time.Minute
	switch last := h.LastTick(); {
	case last.IsZero():
		return fault.New(NoTick, "the clock has never ticked").Hint("spore service enable --now tick starts its timer; without systemd, see spore service crontab")
	case time.Since(last) > patience:
		return fault.New(NoTick, "the clock last ticked %s", render.Ago(last)).Hint("spore service show tick says how its timer stands; or check your crontab")
	}
	return nil
}
