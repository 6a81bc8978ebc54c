package runner

import (
	"sync"
	"time"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

// steering is how far a turn has got with the orders from outside: stop, wrap and extend.
type steering struct {
	sync.Mutex
	obeyed int64
	// ceiling is how far an order may extend the limits.
	ceiling definition.Extend
}

// steer carries out the new orders.
func (t *turn) steer() {
	var controls []record.Control
	t.root.fail(t.rec.Read(func(tx record.Tx) { controls = tx.Controls(t.row) }), fault.Internal)
	t.obey(controls)
}

// obey carries out those of the turn's orders that it has not carried out yet.
func (t *turn) obey(controls []record.Control) {
	t.steering.Lock()
	defer t.steering.Unlock()
	r := t.root
	for _, control := range controls {
		if control.No <= t.steering.obeyed {
			continue
		}
		t.steering.obeyed = control.No
		switch control.Kind {
		case record.Stop:
			r.end(record.Ending{StopReason: event.Cancelled})
		case record.Wrap:
			r.budget.wrap(time.Duration(control.Amount))
			t.deadlines.update()
			r.commit(func(tx record.Tx) { tx.SetBound(r.TurnNo, r.budget.bound(event.Wall), "wrap") })
		case record.Extend:
			r.budget.extend(control.Dimension, control.Amount, t.steering.ceiling)
			t.deadlines.update()
			bound := r.budget.bound(control.Dimension)
			r.commit(func(tx record.Tx) {
				tx.SetBound(r.TurnNo, bound, "extend")
				tx.Emit(r.Run, event.Unwrap(bound))
			})
		}
	}
}
