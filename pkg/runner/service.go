package runner

import (
	"context"
	"runtime"
)

// service is the state that lasts as long as the runner, across its turns.
type service struct {
	*spares
	ctx  context.Context
	stop context.CancelFunc

	// checked is the plan that the sender has just made, if the sender is this process.
	checked *checkedPlan
	// turnEnded holds a token once the end of a turn is on record.
	turnEnded chan struct{}
}

func newService(started *spares) *service {
	s := &service{spares: started, turnEnded: make(chan struct{}, 1)}
	s.ctx, s.stop = untilSignal()
	return s
}

// discard drops what was made ready for a turn that has to queue, or never comes.
func (s *service) discard() {
	s.checked = nil
	s.spares.discard()
}

func (s *service) close() {
	s.discard()
	s.stop()
}

func (s *service) announceEnd() {
	select {
	case s.turnEnded <- struct{}{}:
	default:
	}
	runtime.Gosched() // otherwise the goroutine that shows the turn might stay queued behind the wait for the broker
}
