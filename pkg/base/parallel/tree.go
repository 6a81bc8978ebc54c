package parallel

import (
	"runtime"
	"sync"
)

// maxWaiting is small because each waiting job may hold a directory open.
const maxWaiting = 8

// Width is how many goroutines to use for work on the files of one tree. They share the kernel's locks, so it is small.
func Width() int { return min(runtime.GOMAXPROCS(0), 4) }

// Team shares out jobs that find further jobs, as the directories of a tree do.
type Team struct {
	waiting    chan func()
	unfinished sync.WaitGroup
}

// Tree runs first, and returns once all jobs that were added to the team are done.
func Tree(first func(*Team)) {
	t := &Team{waiting: make(chan func(), maxWaiting)}
	for range Width() {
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

// Add leaves a job for another goroutine. If enough are waiting, it does the job at once.
func (t *Team) Add(job func()) {
	t.unfinished.Add(1)
	select {
	case t.waiting <- job:
	default:
		job()
		t.unfinished.Done()
	}
}
