package runner

import (
	"context"
	"sync"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// sandboxGrace is how long after the time limit a sandbox ends itself. A working runner has ended it by then, and recorded why.
const sandboxGrace = time.Second

// deadlines makes a turn's sandboxes end by themselves at the time limit, even if the runner is stopped or stuck.
type deadlines struct {
	mu   sync.Mutex
	runs map[*sandbox.Sandbox]*run
}

// add gives a sandbox the deadline of its run, and keeps it up to date until the run ends.
func (d *deadlines) add(box *sandbox.Sandbox, r *run) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.runs == nil {
		d.runs = map[*sandbox.Sandbox]*run{}
	}
	d.runs[box] = r
	box.SetDeadline(r.deadline().Add(sandboxGrace))
	context.AfterFunc(r.ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.runs, box)
	})
}

// update must follow a change of the turn's time limit.
func (d *deadlines) update() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for box, r := range d.runs {
		box.SetDeadline(r.deadline().Add(sandboxGrace))
	}
}

// deadline is the run's hard time limit, or its turn's if that comes first.
func (r *run) deadline() time.Time {
	own := r.budget.deadline()
	if r.parent != nil && r.parent.deadline().Before(own) {
		return r.parent.deadline()
	}
	return own
}

// endIfOverdue ends a run that is past its time limit, without waiting for the timer. A runner that wakes up late finds that its
// sandbox has ended too, and must not record that as a failure.
func (r *run) endIfOverdue() {
	if r.budget.overdue() {
		r.halt(event.Wall)
	} else if r.parent != nil && r.parent.budget.overdue() {
		r.parent.halt(event.Wall)
		r.end(record.Ending{StopReason: event.Cancelled})
	}
}
