package runner

import (
	"context"
	"sync"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

const (
	// firstBatch is short, so that a reply shows at once. A reply that is complete by then needs no commit besides its round's.
	firstBatch = 5 * time.Millisecond
	laterBatch = 60 * time.Millisecond
)

// batch is streamed text that is not yet in the record. A commit for each token would cost more than the token.
type batch struct {
	sync.Mutex
	deltas  []message.Delta
	flushed time.Time
	timer   *time.Timer
}

func (r *run) stream(_ context.Context, delta message.Delta) {
	if r.cellDir != nil {
		return // nobody reads a sub-agent's text as it streams
	}
	b := &r.batch
	b.Lock()
	defer b.Unlock()
	if last := len(b.deltas) - 1; last >= 0 && b.deltas[last].Kind == delta.Kind && len(b.deltas[last].Text) < 4096 {
		b.deltas[last].Text += delta.Text
	} else {
		b.deltas = append(b.deltas, delta)
	}
	if b.timer == nil {
		b.timer = time.AfterFunc(max(firstBatch, laterBatch-time.Since(b.flushed)), func() {
			r.commit(func(tx record.Tx) {
				r.flushStream(tx)
				b.Lock()
				defer b.Unlock()
				b.flushed = time.Now()
			})
		})
	}
}

func (r *run) flushStream(tx record.Tx) {
	b := &r.batch
	b.Lock()
	defer b.Unlock()
	for _, delta := range b.deltas {
		tx.Emit(r.Run, event.Stream(delta))
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	b.deltas, b.timer = nil, nil
}
