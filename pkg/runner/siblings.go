package runner

import (
	"sync/atomic"
	"time"
)

// siblingWait is how long the first sub-agent waits to see whether others follow.
const siblingWait = 150 * time.Millisecond

// siblingCount finds out whether a sub-agent runs alone. One that does may reserve all of the turn's money. The first of many must not,
// or the rest would have to wait for it.
type siblingCount struct {
	cells atomic.Int64
	// serial is the call whose sub-agents have been coming one at a time. Only the first of those waits to see whether others
	// follow.
	serial atomic.Pointer[call]
}

// join counts a sub-agent from the moment that it is asked for, until leave is called.
func (c *siblingCount) join(by *call) (alone func() bool, leave func()) {
	gathered := time.Now().Add(siblingWait)
	if c.cells.Add(1) > 1 {
		c.serial.Store(nil)
	}
	alone = func() bool {
		if c.cells.Load() == 1 && c.serial.Load() != by {
			time.Sleep(time.Until(gathered))
		}
		if c.cells.Load() > 1 {
			return false
		}
		c.serial.Store(by)
		return true
	}
	return alone, func() { c.cells.Add(-1) }
}
