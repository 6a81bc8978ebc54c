package runner

import (
	"fmt"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// budget is a run's limits and what it has used of them. The cost includes that of its sub-agents.
type budget struct {
	mu      sync.Mutex
	limits  definition.Limits
	started time.Time
	wall    *time.Timer
	rounds  int
	spent   money.Micros
	usage   message.Usage
	// waited is how long the clock has been paused in all. queuedAt is set while it is paused.
	waited   time.Duration
	queuedAt time.Time
	// queued and asking say why the clock is paused. They count the model calls that wait in a queue, and the questions that wait
	// for a person.
	queued  int
	asking  int
	wrapped bool
	// stuck is set once the run has stopped making progress, and stays set.
	stuck bool
}

// startClock starts the time limit. At the hard limit the run ends, whatever it is doing.
func (r *run) startClock() {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.started = time.Now()
	b.wall = time.AfterFunc(b.limits.Wall.Hard, func() { r.halt(event.Wall) })
}

func (r *run) stopClock() {
	if wall := r.budget.wall; wall != nil {
		wall.Stop()
	}
}

// halt ends the run at one of its own hard limits.
func (r *run) halt(dimension event.Dimension) { r.end(r.budget.hardEnding(dimension)) }

func (b *budget) hardEnding(dimension event.Dimension) record.Ending {
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := map[event.Dimension]string{
		event.Rounds: fmt.Sprintf("%d rounds", b.limits.Rounds.Hard),
		event.Cost:   b.limits.Cost.Hard.String(),
		event.Wall:   units.FormatDuration(b.limits.Wall.Hard.Round(time.Second)),
	}[dimension]
	return record.Ending{StopReason: dimension.Hard(), Detail: "stopped at the hard limit of " + limit}
}

func (b *budget) used() (rounds int, spent money.Micros, usage message.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rounds, b.spent, b.usage
}

func (b *budget) round() int {
	rounds, _, _ := b.used()
	return rounds
}

func (b *budget) nextRound() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rounds++
	return b.rounds
}

func (b *budget) charge(charge protocol.Charge) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += charge.Cost
	b.usage = b.usage.Plus(charge.Usage)
}

func (b *budget) markStuck() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stuck = true
}

func (b *budget) hardCost() money.Micros {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.limits.Cost.Hard
}

func (b *budget) deadline() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.wallAt()
}

// overdue reports whether the clock has started and has passed the hard time limit.
func (b *budget) overdue() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.wall != nil && b.elapsed() >= b.limits.Wall.Hard
}

// crossed returns the limit, if any, that forbids another ordinary round. At most one result is set, and a hard limit comes
// first. The hard time limit is not checked here, since its timer ends the run.
func (b *budget) crossed() (soft, hard event.Dimension) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.rounds >= b.limits.Rounds.Hard:
		hard = event.Rounds
	case b.spent >= b.limits.Cost.Hard:
		hard = event.Cost
	case b.elapsed() >= b.limits.Wall.Soft:
		soft = event.Wall
	case b.spent >= b.limits.Cost.Soft:
		soft = event.Cost
	case b.rounds >= b.limits.Rounds.Soft:
		soft = event.Rounds
	case b.stuck:
		soft = event.Progress
	}
	return soft, hard
}

// wrap moves the soft time limit to now, and the hard one to at most grace from now.
func (b *budget) wrap(grace time.Duration) {
	b.change(func(limits *definition.Limits, elapsed time.Duration) {
		if b.wrapped = true; grace == 0 {
			grace = limits.Wall.Hard - limits.Wall.Soft
		}
		limits.Wall.Soft, limits.Wall.Hard = min(limits.Wall.Soft, elapsed), min(limits.Wall.Hard, elapsed+grace)
	})
}

// extend raises the soft and the hard limit of a dimension, as far as the ceiling allows.
func (b *budget) extend(dimension event.Dimension, amount int64, ceiling definition.Extend) {
	b.change(func(limits *definition.Limits, _ time.Duration) {
		switch dimension {
		case event.Rounds:
			lift(&limits.Rounds, int(amount), ceiling.Rounds)
		case event.Cost:
			lift(&limits.Cost, money.Micros(amount), ceiling.Cost)
		case event.Wall:
			lift(&limits.Wall, time.Duration(amount), ceiling.Wall)
		}
	})
}

func lift[T ~int | ~int64](bound *definition.Bound[T], amount, ceiling T) {
	amount = max(0, min(amount, ceiling-bound.Hard))
	bound.Soft, bound.Hard = bound.Soft+amount, bound.Hard+amount
}

func (b *budget) change(edit func(limits *definition.Limits, elapsed time.Duration)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wall == nil { // the turn is still queued
		edit(&b.limits, 0)
		return
	}
	if elapsed := b.elapsed(); elapsed < b.limits.Wall.Hard { // after the hard limit, the sandbox may have ended already
		edit(&b.limits, elapsed)
		b.wall.Reset(time.Until(b.wallAt()))
	}
}

func (b *budget) bound(dimension event.Dimension) record.Bound {
	b.mu.Lock()
	defer b.mu.Unlock()
	soft, hard := b.limits.Of(dimension)
	return record.Bound{Dimension: dimension, Soft: soft, Hard: hard}
}
