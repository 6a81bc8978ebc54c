package ledger

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// groupingDelay is how long a change that nobody waits for may be delayed, so that it can share a transaction.
const groupingDelay = 20 * time.Millisecond

// desk gathers a process's requests to the ledger, for its next transaction.
type desk struct {
	due       chan struct{}
	listening atomic.Bool

	mu       sync.Mutex
	arrived  []*Hold
	changes  []change
	reminded bool
}

// change is part of a transaction. done, if set, gets its outcome.
type change struct {
	apply func(*books)
	done  chan error
}

func (d *desk) wake() { nudge(d.due) }

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// commit returns once a change is stored.
func (d *desk) commit(apply func(*books)) error {
	done := make(chan error, 1)
	d.mu.Lock()
	d.changes = append(d.changes, change{apply, done})
	d.mu.Unlock()
	d.wake()
	return <-done
}

// tell stores a change soon, without waiting. A failure is not reported.
func (d *desk) tell(apply func(*books)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changes = append(d.changes, change{apply: apply}); !d.reminded {
		d.reminded = true
		time.AfterFunc(groupingDelay, d.wake)
	}
}

func (d *desk) join(h *Hold) {
	d.mu.Lock()
	d.arrived = append(d.arrived, h)
	d.mu.Unlock()
	d.wake()
}

func (d *desk) clear() (arrived []*Hold, changes []change) {
	d.mu.Lock()
	defer d.mu.Unlock()
	arrived, changes, d.arrived, d.changes, d.reminded = d.arrived, d.changes, nil, nil, false
	return arrived, changes
}

// A commit costs as much as many of the calls in it. So after a group of this size the ledger pauses briefly, which makes the
// next group larger.
const (
	busyGroup = 4
	busyRest  = time.Millisecond
)

// serve makes the process's transactions, one after another, until the ledger closes.
func (l *Ledger) serve() {
	var line []*Hold
	alarm := time.AfterFunc(time.Hour, l.desk.wake)
	for alarm.Stop(); l.ctx.Err() == nil; {
		select {
		case <-l.desk.due:
		case <-l.ctx.Done():
		}
		arrived, changes := l.desk.clear()
		for _, h := range arrived {
			at, _ := slices.BinarySearchFunc(line, h, func(a, b *Hold) int { return cmp.Or(a.rank.compare(b.rank), -1) })
			line = slices.Insert(line, at, h)
		}
		if len(line) > 0 || len(changes) > 0 {
			line = l.serveOnce(line, changes, alarm)
		}
		if len(arrived)+len(changes) >= busyGroup {
			time.Sleep(busyRest)
		}
	}
	alarm.Stop()
}

// serveOnce applies the changes, grants what it can, and returns the claims that must wait.
func (l *Ledger) serveOnce(line []*Hold, changes []change, alarm *time.Timer) []*Hold {
	stamp, turn := l.settled.Stamp(), admission{}
	err := l.write(func(b *books) {
		for _, c := range changes {
			c.apply(b)
		}
		turn.admitAll(b, line)
	})
	if slices.ContainsFunc(changes, func(c change) bool { return c.done != nil }) {
		l.settled.Ring()
	}
	for _, c := range changes {
		if c.done != nil {
			c.done <- err
		}
	}
	if turn.again > 0 {
		alarm.Reset(turn.again)
	}
	if turn.listen && l.desk.listening.CompareAndSwap(false, true) {
		l.working.Go(func() {
			if l.settled.Wait(l.ctx, stamp) != nil && l.ctx.Err() == nil {
				time.Sleep(groupingDelay) // the bell is broken
			}
			l.desk.listening.Store(false)
			l.desk.wake()
		})
	}
	return slices.DeleteFunc(line, func(h *Hold) bool {
		if err != nil {
			if h.granted {
				h.claim.Run.carry(-h.Amount, -1)
			}
			h.granted, h.refusal = false, err
		}
		if !h.granted && h.refusal == nil {
			return false
		}
		close(h.decided)
		return true
	})
}
