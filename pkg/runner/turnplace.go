package runner

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spore/spore/pkg/runner/turnlimit"
)

// attendedGrace is how long a turn keeps its place while it asks someone at a terminal. That person should not have to queue again
// after each answer.
const attendedGrace = time.Minute

// place is a turn's right to run. While the turn waits for a person, it holds a place among the waiting turns instead. Those are
// limited too, since each keeps its sandbox.
type place struct {
	stateDir, pool string
	count          int

	mu    sync.Mutex
	file  *os.File
	waits int
	aside bool
}

// take waits until the pool has room, and then lets go of any other place.
func (p *place) take(ctx context.Context, queued func()) error {
	file, err := turnlimit.Take(ctx, filepath.Join(p.stateDir, p.pool), p.count, queued)
	if err == nil {
		_ = p.file.Close()
		p.file, p.aside = file, false
	}
	return err
}

func (p *place) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.file.Close()
	p.file = nil
}

// yieldWhileWaiting gives up the turn's place after grace, while the turn waits for a person. The turn keeps its place if there
// is no room among the waiting turns. The last caller of comeBack waits until the turn has a place again, or ctx ends.
func (p *place) yieldWhileWaiting(ctx context.Context, grace time.Duration, queued func()) (comeBack func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waits++
	timer := time.AfterFunc(grace, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.waits == 0 || p.aside || p.file == nil {
			return
		}
		if spare := turnlimit.TakeIfFree(filepath.Join(p.stateDir, "waiting-slots"), turnlimit.FitInMemory()); spare != nil {
			_ = p.file.Close()
			p.file, p.aside = spare, true
		}
	})
	return func() {
		timer.Stop()
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.waits--; p.waits == 0 && p.aside && p.file != nil {
			_ = p.take(ctx, queued) // if that fails, the turn keeps its place among the waiting turns
		}
	}
}
