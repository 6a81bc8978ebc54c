// Package parallel runs a loop on a bounded number of goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Each calls do with each index below count, in order, and at most width at a time. It reuses its goroutines, so their stacks
// need to grow only once.
func Each(count, width int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, width) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}
