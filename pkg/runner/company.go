package runner

import (
	"sync/atomic"
	"time"
)

// gathering is how long after its first cell the rest of a fan-out is expected.
const gathering = 150 * time.Millisecond

// company tells a lone cell, which may reserve all of the turn's money, from the first of many, which would hold up the rest.
type company struct {
	cells atomic.Int64
	// serial is the call whose cells have been coming one at a time, so that only the first of them waits for others.
	serial atomic.Pointer[call]
}

// join counts a cell from the moment that it is asked for.
func (c *company) join(by *call) (alone func() bool, leave func()) {
	gathered := time.Now().Add(gathering)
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
