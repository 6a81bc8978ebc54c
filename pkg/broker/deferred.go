package broker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"sort"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/ledger"
)

func (r *run) deferredMethods() rpc.Table {
	return rpc.Table{
		protocol.BrokerDraft:   rpc.Func(r.draft),
		protocol.BrokerPark:    rpc.Func(r.park),
		protocol.BrokerUnpark:  rpc.Func(r.unpark),
		protocol.BrokerSubmit:  rpc.Func(r.withBatchFile(r.submit)),
		protocol.BrokerCollect: rpc.Func(r.withBatchFile(r.collect)),
	}
}

func (r *run) deferredModel() *model { return r.models[r.spec.Routes[0].Model] }

func (r *run) batchAPI() llm.BatchAPI {
	m := r.deferredModel()
	return llm.NewContext(m.Route, r.talk.prompt).BatchAPI(m.client)
}

func (m *model) deferredCost(usage message.Usage) money.Micros { return (m.Price.Cost(usage) + 1) / 2 }

func (r *run) draft(_ context.Context, call protocol.DraftCall) (draft protocol.Draft, err error) {
	m := r.deferredModel()
	talk := newConversation(r.talk.prompt, nil)
	for _, said := range call.Messages {
		talk.append(said)
	}
	cost := func(output int64) money.Micros {
		return m.deferredCost(m.input(talk.guess, 0).Plus(message.Usage{Output: output}))
	}
	room := m.room(talk.guess)
	if least := cost(min(room, minimalOutput)); least > call.Most {
		return protocol.Draft{Failure: fault.New(fault.CostLimit, "the hard limit on cost has %s left, and a call to %s needs %s", max(0, call.Most), m.Model, least)}, nil
	}
	output := int64(sort.Search(int(room), func(output int) bool { return cost(int64(output)+1) > call.Most }))
	if draft.Short = call.Shared && output > sharedOutput; draft.Short {
		output = sharedOutput
	}
	encoded := llm.NewContext(m.Route, talk.prompt)
	encoded.Append(call.Messages...)
	body, omitted, err := encoded.Unstreamed(llm.Request{MaxOutput: output})
	r.tell(omitted)
	draft.Body, draft.Cost, draft.Failure = body, cost(output), fault.From(err, fault.Internal)
	draft.MaxRequests, draft.MaxBytes = encoded.BatchAPI(m.client).Limits()
	return draft, nil
}

// park reserves money under the submission's name. It must not use the turn's, since after a crash the turn's own cost is read
// from the ledger.
func (r *run) park(_ context.Context, p protocol.Parking) (money.Micros, error) {
	if !r.broker.enter() {
		return 0, errCancelled()
	}
	defer r.broker.working.Done()
	book, err := r.broker.ledger()
	if err != nil {
		return 0, err
	}
	m := r.deferredModel()
	claim := ledger.Claim{Tree: p.Name, Budget: r.spec.Budget, Model: m.Model, Unpriced: m.Price.Unpriced, Most: p.Most, Ceilings: p.Ceilings, PerSecond: 1}
	// If this process is killed, the ledger charges the hold's Least, though nothing has been sent yet. So the first try has no
	// Least. The second try sets it only to get the ledger's refusal.
	hold, err := book.Reserve(r.ctx, claim)
	if err == nil && hold.Amount < p.Least {
		if err := hold.Settle(protocol.Charge{}); err != nil {
			return 0, err
		}
		hold = nil
	}
	if claim.Least = p.Least; hold == nil && !fault.Is(err, fault.LedgerUnreachable) {
		hold, err = book.Reserve(r.ctx, claim)
	}
	if err != nil {
		return 0, err
	}
	if err = hold.Park(p.Name); err == nil && r.ctx.Err() != nil { // the runner has gone, and the next runner may already have looked for this money
		_, err = book.SettleParked(p.Name, 0)
		return 0, cmp.Or(err, r.ctx.Err())
	}
	return hold.Amount, err
}

func (r *run) unpark(_ context.Context, s protocol.Submission) (found bool, err error) {
	if !r.broker.enter() {
		return false, errCancelled()
	}
	defer r.broker.working.Done()
	book, err := r.broker.ledger()
	if err != nil {
		return false, err
	}
	return book.SettleParked(s.Name, s.Cost)
}

// withBatchFile passes a method the file that came with its request. It returns the method's error within the SubmissionState.
func (r *run) withBatchFile(method func(protocol.Submission, *os.File) (protocol.SubmissionState, error)) func(context.Context, protocol.Submission) (protocol.SubmissionState, error) {
	return func(ctx context.Context, s protocol.Submission) (protocol.SubmissionState, error) {
		files := rpc.TakeFiles(ctx)
		defer rpc.CloseFiles(files)
		if len(files) != 1 {
			return protocol.SubmissionState{}, fault.New(fault.Usage, "a submission has one file, not %d", len(files))
		}
		state, err := method(s, files[0])
		state.Failure = fault.From(err, fault.ProviderError)
		return state, nil
	}
}

// submit sends the file's first requests, as many as the submission has.
func (r *run) submit(s protocol.Submission, file *os.File) (state protocol.SubmissionState, err error) {
	state.ID, state.Absent, err = r.batchAPI().Submit(r.ctx, s.Name, func(each func(protocol.DeferredRequest) error) error {
		lines := json.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64))
		for range s.Requests {
			var request protocol.DeferredRequest
			if err := lines.Decode(&request); err != nil {
				return err
			}
			if err := each(request); err != nil {
				return err
			}
		}
		return nil
	})
	return state, err
}

func (r *run) collect(s protocol.Submission, file *os.File) (state protocol.SubmissionState, err error) {
	api := r.batchAPI()
	if s.ID == "" {
		if s.ID, state.Absent, err = api.Find(r.ctx, s); s.ID == "" {
			return state, err
		}
	}
	buffer := bufio.NewWriter(file)
	lines := json.NewEncoder(buffer)
	ended, rest, err := api.Collect(r.ctx, s, func(key string, reply llm.Reply, failure *llm.Error) error {
		return lines.Encode(r.deferredReply(key, reply, failure))
	})
	state.ID = s.ID
	if err = cmp.Or(err, buffer.Flush()); err == nil && ended {
		state.Ended, state.Rest = true, r.deferredReply("", llm.Reply{}, rest)
		state.QueueFull = rest.Fault.Type == fault.RateLimit
	}
	return state, err
}

func (r *run) deferredReply(key string, reply llm.Reply, failure *llm.Error) *protocol.DeferredReply {
	m := r.deferredModel()
	result := &protocol.DeferredReply{Key: key, ModelResult: protocol.ModelResult{Model: m.Model, Reply: reply.Message, Stop: reply.Stop}}
	if reply.Accepted {
		result.Charges = []protocol.Charge{{Model: m.Model, Usage: reply.Usage, Cost: m.deferredCost(reply.Usage), Estimated: !reply.UsageFinal, Unpriced: m.Price.Unpriced}}
	}
	if failure == nil {
		return result
	}
	result.Failure, result.Again = failure.Fault, failure.Retryable || failure.Param != ""
	if before := m.Refused; failure.Param != "" {
		m.Refused = llm.Refusing(m.Refused, failure.Param)
		r.broker.refusals.remember(m.Route, before)
	}
	return result
}
