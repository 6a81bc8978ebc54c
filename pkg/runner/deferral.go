package runner

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math"
	"os"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// deferredTries is how often in a row a call is submitted, if it expires or fails for a reason that may be temporary.
const deferredTries = 3

// errDeferred is for an item that can go no further in this run.
var errDeferred = errors.New("the item waits for the provider")

// deferral runs items through a provider's batch API. Each run replays an item's conversation from its start, with the replies
// that are on record. It submits the first call that has no reply. So a deferred reply is checked just as any other is.
type deferral struct {
	*Asker
	// submits is false for a run that only collects what earlier ones have submitted.
	submits bool

	mu   sync.Mutex
	lane *rpc.Conn
	next *unsubmitted
	// halted is why nothing more is submitted.
	halted error
	// room is how many more requests the provider's queue is thought to take.
	room int
}

// unsubmitted is the next submission. Its requests are in a file.
type unsubmitted struct {
	file   *os.File
	buffer *bufio.Writer
	bytes  int64
	calls  []record.DeferredCall
	keys   map[string]bool
}

// CheckDeferrable refuses a model whose provider is not known to have a batch API at half price.
func (p *ItemPlan) CheckDeferrable() error {
	route := p.Routes[0]
	if name := preset.Serving(route).Name; name != "anthropic" && name != "openai" || route.Login != "" {
		return fault.New(fault.Usage, "%s has no batch API that spore can use", route.Model).Hint("--deferred needs a model of anthropic or openai")
	}
	return nil
}

// TakeUpDeferred collects what earlier runs have submitted. With submits, further calls are submitted too. It comes before the first Ask.
func (a *Asker) TakeUpDeferred(ctx context.Context, submits bool) error {
	var open []record.Submission
	earlier := false
	if err := a.batch.turn.rec.Read(func(tx record.Tx) { open, earlier = tx.Submissions(), tx.HasDeferredCalls() }); err != nil || !submits && !earlier {
		return err
	}
	a.deferral = &deferral{Asker: a, submits: submits}
	for _, s := range open {
		if err := a.deferral.collect(ctx, s); err != nil {
			return err
		}
	}
	return a.batch.turn.rec.Read(func(tx record.Tx) {
		model := a.plan.Routes[0].Model
		a.deferral.room = cmp.Or(tx.QueueLimit(model), math.MaxInt) - tx.Queued(model)
	})
}

// FinishDeferred submits the calls that have been collected, and returns how many requests are waiting at providers. No item may
// be running. A limit on cost is not an error while requests are waiting, since the reserved money that they do not use will be
// free again.
func (a *Asker) FinishDeferred(ctx context.Context) (waiting int, err error) {
	d, t := a.deferral, a.batch.turn
	if d == nil {
		return 0, nil
	}
	d.flush(ctx)
	err = t.rec.Write(func(tx record.Tx) {
		for _, s := range tx.Submissions() {
			waiting += s.Requests
		}
		if waiting == 0 {
			tx.ForgetDeferredCalls(t.row.TurnNo)
		}
	})
	if ctx.Err() != nil || waiting > 0 && (fault.Is(d.halted, fault.BudgetSpent) || fault.Is(d.halted, fault.SpendLimit)) {
		return waiting, err
	}
	return waiting, cmp.Or(err, d.halted)
}

// replay returns the recorded reply to an item's next call. If done is false, the caller must make the call itself.
func (d *deferral) replay(ctx context.Context, t *itemTalk) (result protocol.ModelResult, done bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.next != nil && d.next.keys[t.item.Key] { // the same row twice
		return result, true, errDeferred
	}
	var calls []record.DeferredCall
	if err := d.batch.turn.rec.Read(func(tx record.Tx) { calls = tx.DeferredCalls(t.item.Key) }); err != nil {
		return result, true, err
	}
	cut := false
	for tries := 1; t.replayed < len(calls); tries++ {
		call := calls[t.replayed]
		if t.replayed++; call.Reply == nil {
			return result, true, errDeferred
		}
		for _, charge := range call.Reply.Charges {
			t.item.Cost, t.replayedCost = t.item.Cost+charge.Cost, t.replayedCost+charge.Cost
			if call.Counted {
				t.item.Counted += charge.Cost
			}
		}
		t.item.Deferred = true
		if call.Short && call.Reply.Stop == message.Truncated {
			cut = true
		} else if !call.Reply.Again || tries >= deferredTries {
			return call.Reply.ModelResult, true, nil
		}
	}
	if !d.submits {
		return result, false, nil
	}
	shared := d.ceilings() != protocol.Ceilings{} && !cut
	result.Failure, err = d.gather(ctx, t.item.Key, protocol.DraftCall{Messages: t.unsent, Most: d.plan.Def.Limits.Cost.Hard - t.item.Cost, Shared: shared})
	return result, true, err
}

// gather adds a call to the next submission, and returns errDeferred. If submitting has halted or the queue has no room, the call
// is left for a later run, with the same error. It returns a failure if the request cannot be built.
func (d *deferral) gather(ctx context.Context, key string, call protocol.DraftCall) (failure *fault.Error, err error) {
	if d.halted == nil && d.lane == nil {
		d.lane, d.halted = d.openLane(ctx, d.plan)
	}
	if d.halted != nil || d.room <= 0 {
		return nil, errDeferred
	}
	var draft protocol.Draft
	if err := d.lane.Call(ctx, protocol.BrokerDraft, call, &draft); err != nil || draft.Failure != nil {
		return draft.Failure, d.brokerError(err)
	}
	size := int64(len(draft.Body)) + protocol.DeferredFraming
	if g := d.next; g != nil && (len(g.calls) == draft.MaxRequests || g.bytes+size > draft.MaxBytes) {
		d.flush(ctx)
	}
	if d.halted == nil {
		d.halted = d.add(key, draft, size)
	}
	return nil, errDeferred
}

func (d *deferral) brokerError(err error) error {
	if err == nil {
		return nil
	}
	return d.batch.turn.root.brokerError(err)
}

func (d *deferral) add(key string, draft protocol.Draft, size int64) error {
	if d.next == nil {
		file, err := d.scratchFile()
		if err != nil {
			return err
		}
		d.next = &unsubmitted{file: file, buffer: bufio.NewWriter(file), keys: map[string]bool{}}
	}
	g := d.next
	d.room--
	g.calls, g.keys[key], g.bytes = append(g.calls, record.DeferredCall{Key: key, Reserved: draft.Cost, Short: draft.Short}), true, g.bytes+size
	return json.NewEncoder(g.buffer).Encode(protocol.DeferredRequest{Key: key, Body: draft.Body})
}

func (d *deferral) scratchFile() (*os.File, error) {
	file, err := os.CreateTemp(d.batch.turn.ws.Dir, ".deferred-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func (d *deferral) flush(ctx context.Context) {
	if g := d.next; g != nil {
		defer g.file.Close()
		if d.next, d.halted = nil, cmp.Or(d.halted, ctx.Err(), g.buffer.Flush()); d.halted == nil {
			d.halted = d.submit(ctx, g)
		}
	}
}

// submit sends as many calls as there is money for. It writes each step to disk before it takes that step, so that the next run
// can finish or undo it.
func (d *deferral) submit(ctx context.Context, g *unsubmitted) error {
	rec := d.batch.turn.rec
	s := record.Submission{Submission: protocol.Submission{Name: rand.Text(), SentAt: time.Now()}, Model: d.plan.Routes[0].Model}
	if err := rec.WriteSynced(func(tx record.Tx) { tx.PutSubmission(s) }); err != nil {
		return err
	}
	parking := protocol.Parking{Name: s.Name, Least: g.calls[0].Reserved, Ceilings: d.ceilings()}
	for _, call := range g.calls {
		parking.Most += call.Reserved
	}
	var left money.Micros
	if err := d.lane.Call(ctx, protocol.BrokerPark, parking, &left); err != nil {
		return cmp.Or(d.brokerError(err), d.settle(ctx, d.lane, s))
	}
	for ; s.Requests < len(g.calls) && g.calls[s.Requests].Reserved <= left; s.Requests++ {
		left -= g.calls[s.Requests].Reserved
	}
	if err := rec.WriteSynced(func(tx record.Tx) { tx.PutSubmission(s, g.calls[:s.Requests]...) }); err != nil {
		return err
	}
	var state protocol.SubmissionState
	if err := d.lane.Call(ctx, protocol.BrokerSubmit, s.Submission, &state, g.file); err != nil {
		return d.brokerError(err)
	}
	switch s.ID = state.ID; {
	case state.Absent:
		return cmp.Or(d.settle(ctx, d.lane, s), error(state.Failure))
	case state.Failure != nil:
		return state.Failure.Hint("the provider may still have received the batch, and the next run looks for it")
	}
	return rec.Write(func(tx record.Tx) { tx.PutSubmission(s) })
}

// settle replaces a submission's reservation with its cost, and forgets the submission.
func (d *deferral) settle(ctx context.Context, lane *rpc.Conn, s record.Submission) error {
	var found bool
	if err := lane.Call(ctx, protocol.BrokerUnpark, s.Submission, &found); err != nil {
		return d.brokerError(err)
	} else if !found && s.Requests > 0 {
		d.tell(protocol.Omission{What: "the money reserved for a batch is not in this machine's ledger", Why: "if another machine submitted the batch, all of that money still counts as spent"})
	}
	return d.batch.turn.rec.Write(func(tx record.Tx) { tx.DropSubmission(s.Name) })
}
