package runner

import (
	"context"
	"sync"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
)

// longestQueue is how far the time limit is moved into the future while the clock is paused.
const longestQueue = 24 * time.Hour

// isItem reports whether the run is one of many, so that nobody waits for it by itself. That is a sub-agent, or an item's turn.
func (r *run) isItem() bool { return r.parent != nil || r.turn.isItem() }

// isItem reports whether a program spawned the turn, as a batch, spore-spawn, an eval or a router does. A one-off with the origin
// of a schedule counts too, since it can only be a row of an eval.
func (t *turn) isItem() bool {
	return t.origin == record.Spawned || t.origin == record.Schedule && t.ws.IsOneOff()
}

// noteQueued pauses an item's clock while its model call waits in the queue. The clock of a sub-agent's turn keeps running.
func (r *run) noteQueued(_ context.Context, queued bool) {
	r.changeWaits(func(b *budget) {
		if queued {
			b.queued++
		} else {
			b.queued--
		}
	})
}

// pauseForPerson pauses the clocks of a run and of its turn, and lets another turn have its place. It is safe to call resume more
// than once.
func (r *run) pauseForPerson() (resume func()) {
	add := func(count int) {
		for each := r; each != nil; each = each.parent {
			each.changeWaits(func(b *budget) { b.asking += count })
		}
	}
	add(1)
	var grace time.Duration
	if r.turn.ws.Attended() {
		grace = attendedGrace
	}
	comeBack := r.turn.place.yieldWhileWaiting(r.ctx, grace, func() { r.emit(event.Queued{Slots: r.turn.place.count}) })
	return sync.OnceFunc(func() {
		comeBack()
		add(-1)
	})
}

// changeWaits pauses the clock, or starts it again, according to what the run now waits for.
func (r *run) changeWaits(change func(*budget)) {
	b := r.budget
	b.mu.Lock()
	change(b)
	switch waits := b.queued > 0 || b.asking > 0; {
	case waits && b.queuedAt.IsZero() && b.wall != nil && b.elapsed() < b.limits.Wall.Hard:
		b.queuedAt = time.Now()
		b.wall.Reset(longestQueue)
	case !waits && !b.queuedAt.IsZero():
		b.waited, b.queuedAt = b.waited+time.Since(b.queuedAt), time.Time{}
		if !r.ended() {
			b.wall.Reset(time.Until(b.wallAt()))
		}
	}
	b.mu.Unlock()
	r.turn.deadlines.update()
}

// wrapping reports whether someone has told the run to wrap up. Waiting then no longer pauses the clock.
func (b *budget) wrapping() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.wrapped
}

// elapsed is the time that counts against the time limit. The caller must hold b.mu, as for wallAt.
func (b *budget) elapsed() time.Duration {
	if !b.queuedAt.IsZero() {
		return b.queuedAt.Sub(b.started) - b.waited
	}
	return time.Since(b.started) - b.waited
}

// wallAt is when the run reaches its hard time limit.
func (b *budget) wallAt() time.Time {
	if !b.queuedAt.IsZero() && b.elapsed() < b.limits.Wall.Hard {
		return b.queuedAt.Add(longestQueue)
	}
	return b.started.Add(b.waited + b.limits.Wall.Hard)
}
