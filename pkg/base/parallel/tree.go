package parallel

import (
	"runtime"
	"sync"
)

const (
	// maxWorkers is small because a search of a tree mostly waits for the kernel's locks beyond that.
	maxWorkers = 4
	// maxWaiting is small because each waiting job may hold a directory open.
	maxWaiting = 8
)

// Team shares out jobs that find further jobs, as the directories of a tree do.
type Team struct {
	waiting    chan func()
	unfinished sync.WaitGroup
}

// Tree runs first, and returns once all jobs that were added to the team are done.
func Tree(first func(*Team)) {
	t := &Team{waiting: make(chan func(), maxWaiting)}
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		go func() {
			for job := range t.waiting {
				job()
				t.unfinished.Done()
			}
		}()
	}
	t.Add(func() { first(t) })
	t.unfinished.Wait()
	close(t.waiting)
}

// Add leaves a job for another goroutine. If enough are waiting, or the team is nil, it does the job at once.
func (t *Team) Add(job func()) {
	if t == nil {
		job()
		return
	}
	t.unfinished.Add(1)
	select {
	case t.waiting <- job:
	default:
		job()
		t.unfinished.Done()
	}
}
