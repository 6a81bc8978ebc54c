package runner

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
)

// maxBytesInFlight limits the total size of the prompts that are in use at once. Each is in memory several times.
const maxBytesInFlight = 64 << 20

// Asker runs items that have no tools. Such an item runs nothing, so it needs no sandbox, no directory
// and no process: it is only model calls. An Asker is safe for concurrent use.
type Asker struct {
	batch  *BatchTurn
	plan   *ItemPlan
	budget workspace.Budget
	omit   func(event.Refusal)
	room   *semaphore.Weighted
	// ready starts the broker. A batch that has nothing left to do never calls it.
	ready func() error
	// deferral is set if items may have calls at a provider's batch API.
	deferral *deferral

	mu sync.Mutex
	// idle are connections to the broker, each of which serves one item after another.
	idle []*rpc.Conn
	told map[protocol.Omission]bool
}

// NewAsker may be called once for a turn. omit is told of each thing that is left out of the model calls, once.
func (b *BatchTurn) NewAsker(plan *ItemPlan, budget workspace.Budget, omit func(event.Refusal)) *Asker {
	t := b.turn
	a := &Asker{batch: b, plan: plan, budget: budget, omit: omit, room: semaphore.NewWeighted(maxBytesInFlight), told: map[protocol.Omission]bool{}}
	a.ready = sync.OnceValue(func() (err error) {
		if t.broker, err = startBroker(t.config, t.mode); err != nil {
			return err
		}
		if route := plan.Routes[0]; route.Price.Unpriced {
			a.tell(protocol.Omission{What: route.Model + event.IsUnpriced, Why: "limits count it at the highest known price; " + t.config.PriceAdvice(route.Model)})
		}
		return t.rec.Write(func(tx record.Tx) {
			tx.Prompt(t.root.Run, plan.Def.Text, plan.Prompt)
			for _, shared := range slices.Concat(plan.Before, plan.After) {
				tx.Say(t.root.Run, 0, record.NoteEntry, shared)
			}
		})
	})
	return a
}

func (a *Asker) tell(omission protocol.Omission) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.told[omission] {
		a.told[omission] = true
		a.batch.turn.root.emit(event.Refusal(omission))
		a.omit(event.Refusal(omission))
	}
}

func (a *Asker) takeLane(ctx context.Context) (*rpc.Conn, error) {
	a.mu.Lock()
	if last := len(a.idle) - 1; last >= 0 {
		defer a.mu.Unlock()
		l := a.idle[last]
		a.idle = a.idle[:last]
		return l, nil
	}
	a.mu.Unlock()
	return a.openLane(ctx, a.plan)
}

func (a *Asker) ceilings() protocol.Ceilings {
	day, month := a.batch.turn.spend.Limits(a.batch.turn.config)
	return protocol.Ceilings{Budget: a.budget.Cost, Day: day, Month: month}
}

func (a *Asker) openLane(ctx context.Context, plan *ItemPlan) (*rpc.Conn, error) {
	if err := a.ready(); err != nil {
		return nil, err
	}
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	t := a.batch.turn
	l := rpc.Serve(ours, rpc.Table{
		protocol.BrokerKey:  rpc.Func(t.root.runKeyCommand),
		protocol.BrokerOmit: rpc.Notice(func(_ context.Context, omission protocol.Omission) { a.tell(omission) }),
	})
	spec := protocol.RunSpec{Tree: t.row.TurnID, Spore: t.ws.Name, Routes: plan.Routes, Fallback: plan.Def.Fallback, Budget: a.budget.Name, Batch: true}
	if err = t.broker.Call(ctx, protocol.BrokerOpen, spec, nil, theirs); err == nil {
		err = l.Call(ctx, protocol.BrokerLoad, plan.Prompt, nil, empty)
	}
	if err != nil {
		l.Close()
		return nil, t.root.brokerError(err)
	}
	return l, nil
}

// Ask runs an item to its end, and fills in all of its fields except ID and Key. The caller saves the item, unless it ended as
// cell.Left. Such an item waits for a deferred call.
func (a *Asker) Ask(ctx context.Context, item *record.Item, text string, files []attach.File) {
	item.RunID = a.batch.newRunID()
	err := a.ask(ctx, item, text, files)
	switch {
	case item.Output != "":
	case errors.Is(err, errDeferred):
		*item = record.Item{Ending: record.Ending{StopReason: event.StopReason(cell.Left)}}
	case ctx.Err() != nil:
		item.Ending = record.Ending{StopReason: event.Cancelled}
	case err != nil:
		item.Ending = failedEnding(fault.From(err, fault.Internal))
	}
	if fault.Is(err, fault.BrokerDied) && ctx.Err() == nil { // every later item would fail too
		a.batch.turn.root.fail(fault.New(fault.BrokerDied, "spore-broker has died"), fault.BrokerDied)
	}
}

func (a *Asker) ask(ctx context.Context, item *record.Item, text string, files []attach.File) error {
	size := int64(len(text))
	for _, file := range files {
		if info, err := os.Stat(file.Path); err == nil {
			size += info.Size()
		}
	}
	size = min(size, maxBytesInFlight)
	if err := a.room.Acquire(ctx, size); err != nil {
		return err
	}
	defer a.room.Release(size)
	prompt, err := a.plan.Message(ctx, text, files)
	if err != nil {
		return err
	}
	prompt.Text = a.batch.turn.root.knownSecrets().String(prompt.Text)
	item.Messages = []message.Message{prompt}
	talk := itemTalk{Asker: a, item: item, began: time.Now(), unsent: slices.Concat(a.plan.Before, item.Messages, a.plan.After)}
	for item.StopReason == "" && err == nil {
		err = talk.round(ctx)
	}
	l := talk.lane
	if l == nil {
		if talk.replayed > 0 {
			item.RunID = record.DeferredRunID(item.Key)
		}
		return err
	} else if err != nil {
		l.Close() // a call may still be in progress on it
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.idle = append(a.idle, l)
	return nil
}
