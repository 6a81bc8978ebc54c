package runner

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

var errTerminated = errors.New("the runner was told to end, as at a shutdown or a logout; send again to go on")

// untilSignal returns a context that ends with the first signal. SIGINT is a person's stop.
// The others come from the system, which says nothing about whether the work is still wanted.
func untilSignal() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		select {
		case <-ctx.Done():
		case got := <-caught:
			if got != syscall.SIGINT {
				cancel(errTerminated)
			}
			cancel(nil)
		}
	}()
	return ctx, func() {
		signal.Stop(caught)
		cancel(nil)
	}
}

// signalEnding is how a turn ends once the context of untilSignal is done.
func signalEnding(ctx context.Context) record.Ending {
	if errors.Is(context.Cause(ctx), errTerminated) {
		return record.Ending{StopReason: event.Failed, Error: fault.Terminated, Detail: errTerminated.Error()}
	}
	return record.Ending{StopReason: event.Cancelled}
}

// correctForSignal corrects an ending that a signal really caused. A shutdown signals all of a turn's processes at once, so the death
// of the agent or the broker may be noticed first.
func correctForSignal(ctx context.Context, ending record.Ending) record.Ending {
	if helperDied := ending.Error == fault.AgentDied || ending.Error == fault.BrokerDied; helperDied && ctx.Err() != nil {
		return signalEnding(ctx)
	}
	return ending
}
