package batch

import (
	"context"
	"sync"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// oneOffs runs items that have tools, each as a one-off spore.
type oneOffs struct {
	host    *spore.Host
	task    *spawn.Task
	options Options
	begun   *Begun
	// told has the refusals that have already been reported.
	told sync.Map
}

func (o *oneOffs) run(ctx context.Context, item input.Item, attempt *record.Item) error {
	observer := spore.Observer{Event: func(e spore.Event) {
		if refusal, ok := event.As[event.Refusal](e); ok {
			if _, again := o.told.LoadOrStore(refusal, true); !again {
				o.options.Omitted(refusal)
			}
		}
	}}
	if o.begun.TakeUp(attempt.Key, func(oneOff string) bool {
		earlier := *attempt
		if o.task.FollowOneOff(ctx, o.host, &earlier, oneOff); earlier.Output != "" {
			*attempt = earlier
		}
		return earlier.Output != ""
	}) {
		return nil
	}
	observer.Sent = func(sent spore.Sent) { _ = o.begun.Add(attempt.Key, sent.Spore) } // the one-off is already running, so an error changes nothing
	return o.task.RunOneOff(ctx, o.host, attempt, spore.Message{Text: item.Text, Attachments: item.Files}, o.options.Budget, observer)
}
