package spawner

import (
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/ui/cli"
)

// Pool runs a sub-agent for each of many items, a number at a time. It is the loop of $SPORE_FANOUT and of spore batch.
type Pool[T any] struct {
	Width, Retries int
	Run            func(T) *cell.Result
	// Leave, if set, is called in place of Run once the pool has stopped. Without it, the remaining items are skipped.
	Leave func(T) *cell.Result
	// Ended gets the last attempt at each item, one call at a time.
	Ended func(T, *cell.Result, Tally)
}

// Tally is how far a pool has come.
type Tally struct {
	// Skipped counts the items that had an answer already, and Cancelled those that were interrupted.
	Total, Answered, Skipped, Failed, Cancelled int
	Cost                                        float64
	// Status is the exit status of the sub-agent that stopped the pool. If none did, it is Failed if any item failed.
	Status cli.Status
	// Stopped is the result of the sub-agent that stopped the pool.
	Stopped *cell.Result
}

// Left counts the items that have not ended.
func (t Tally) Left() int { return t.Total - t.Answered - t.Skipped - t.Failed - t.Cancelled }

func (t Tally) String() string {
	cancelled := ""
	if t.Cancelled > 0 {
		cancelled = fmt.Sprintf(" %d cancelled,", t.Cancelled)
	}
	return fmt.Sprintf("%d answered, %d answered earlier, %d failed,%s %d left, $%.4f", t.Answered, t.Skipped, t.Failed, cancelled, t.Left(), t.Cost)
}

// Each takes the items as it needs them, and returns once all have ended.
func (p Pool[T]) Each(items iter.Seq[T], total int) Tally {
	tally := Tally{Total: total}
	var mu sync.Mutex
	stopped := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return tally.Stopped != nil
	}
	queue := make(chan T)
	var workers sync.WaitGroup
	for range max(1, min(p.Width, total)) {
		workers.Go(func() {
			for item := range queue {
				var result *cell.Result
				switch {
				case !stopped():
					result = p.attempt(item)
				case p.Leave != nil:
					result = p.Leave(item)
				default:
					continue
				}
				mu.Lock()
				tally.Count(result)
				p.Ended(item, result, tally)
				mu.Unlock()
			}
		})
	}
	for item := range items {
		queue <- item
	}
	close(queue)
	workers.Wait()
	return tally
}

// attempt runs an item, and retries only after an error. A sub-agent that reached a limit would reach it again, at the same price.
func (p Pool[T]) attempt(item T) *cell.Result {
	result := p.Run(item)
	for retries := p.Retries; retries > 0 && result.StopReason == cell.Failed && !stopsAll(result); retries-- {
		spent := result.Cost
		result = p.Run(item)
		result.Cost += spent
	}
	return result
}

// stopsAll reports whether every later sub-agent would end the same way.
func stopsAll(result *cell.Result) bool {
	return Status(result) == Exhausted || slices.Contains([]fault.Type{fault.BadPrecursor, fault.BrokerDied, fault.NotInstalled, fault.DiskFull, fault.DatabaseUnreadable}, result.Error)
}

// Count adds a result. A refusal that only repeats why the pool has stopped becomes cell.Left.
func (t *Tally) Count(result *cell.Result) {
	t.Cost += result.Cost
	if stopsAll(result) {
		if t.Status = max(t.Status, Status(result)); t.Stopped == nil {
			t.Stopped = result
		} else if result.StopReason == cell.Refused { // the reason is reported only once
			result.StopReason = cell.Left
		}
	}
	switch {
	case result.StopReason == cell.Left:
		t.Status = max(t.Status, cli.Failed)
	case result.StopReason == cell.Skipped:
		t.Skipped++
	case Status(result) == 0:
		t.Answered++
	case result.StopReason == cell.Cancelled:
		t.Cancelled++
		t.Status = max(t.Status, cli.Failed)
	default:
		t.Failed++
		t.Status = max(t.Status, cli.Failed)
	}
}
