package inspection

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// maxPooled bounds a pool's processes, and so its memory.
	maxPooled = 8
	// A pool gains a process when requests wait, and none has been answered for growAfter.
	growAfter = 100 * time.Millisecond
	// maxIdle is how long a process outlives its last request.
	maxIdle = 2 * time.Second
)

// pool serves a job that keeps no state and opens no file. Each process takes one request at a time, so killing it
// fails no other. Quick requests, however many, share one process.
type pool struct {
	job  Job
	idle chan *pooled
	// extra holds a token for each helper besides the first.
	extra chan struct{}
	// progress counts the requests that have ended and the helpers that were added.
	progress atomic.Int64
}

type pooled struct {
	*Helper
	retire *time.Timer
	// retired receives once retire has fired and ended the process.
	retired chan struct{}
}

func newPool(job Job) *pool {
	p := &pool{job: job, idle: make(chan *pooled, maxPooled), extra: make(chan struct{}, maxPooled-1)}
	p.idle <- p.add()
	return p
}

// add makes a helper that may run without Landlock, since a sender also checks the text of a turn that runs with --unsafe.
func (p *pool) add() *pooled {
	return &pooled{Helper: NewHelper(p.job, true, nil), retired: make(chan struct{}, 1)}
}

func (p *pool) take(ctx context.Context) (*pooled, error) {
	for {
		before := p.progress.Load()
		select {
		case helper := <-p.idle:
			return helper, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(growAfter):
		}
		if len(p.idle) > 0 || !p.progress.CompareAndSwap(before, before+1) {
			continue
		}
		select {
		case p.extra <- struct{}{}:
			return p.add(), nil
		default:
		}
	}
}

func (p *pool) answer(ctx context.Context, r request) ([]byte, error) {
	helper, err := p.take(ctx)
	if err != nil {
		return nil, err
	}
	if helper.retire != nil && !helper.retire.Stop() {
		<-helper.retired
	}
	defer func() {
		helper.retire = time.AfterFunc(maxIdle, func() {
			helper.Close()
			helper.retired <- struct{}{}
		})
		p.idle <- helper
		p.progress.Add(1)
	}()
	return helper.answer(ctx, r)
}
