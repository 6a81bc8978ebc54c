// Package heap reduces garbage collection in a process that handles many small items.
//
// Go collects whenever the heap has doubled. Such a process holds only a few megabytes, so it would collect all the time. A
// higher GOGC would help too, but would multiply the memory that large items take.
package heap

import "sync"

// ballast counts as live heap. It is never touched, so it takes no memory itself.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 16<<20) })

// AllowGarbage lets 16 MB more garbage gather between collections.
func AllowGarbage() { ballast() }
