package broker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/spore/spore/pkg/broker/proxy"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/ledger"
)

// run is the broker's end of one run's connection.
type run struct {
	broker *broker
	spec   protocol.RunSpec
	conn   *rpc.Conn
	ctx    context.Context
	end    context.CancelFunc

	// These belong to the call in progress, if there is one.
	models map[string]*model
	talk   *conversation

	// told holds each protocol.Omission that the runner has been sent.
	told sync.Map

	mu         sync.Mutex
	cancelCall context.CancelFunc // nil between calls
	account    *ledger.Run
}

func newRun(b *broker, spec protocol.RunSpec) (*run, error) {
	r := &run{broker: b, spec: spec, models: map[string]*model{}}
	if len(spec.Routes) > 0 {
		b.dialer.Prepare(spec.Routes[0].URL) // while the runner builds the sandbox
	}
	for _, route := range spec.Routes {
		m, err := r.newModel(route)
		if err != nil {
			return nil, err
		}
		r.models[route.Model] = m
	}
	for _, name := range spec.Fallback {
		if _, err := r.model(name); err != nil {
			return nil, err
		}
	}
	r.talk = newConversation(protocol.Prompt{}, r.models)
	return r, nil
}

func (r *run) methods(conn *rpc.Conn) rpc.Table {
	r.conn = conn
	r.ctx, r.end = context.WithCancel(r.broker.ctx)
	table := rpc.Table{
		protocol.BrokerLoad:   rpc.Ordered(r.load),
		protocol.BrokerCall:   rpc.Staged(r.begin),
		protocol.BrokerEmbed:  rpc.Func(r.embed),
		protocol.BrokerCancel: rpc.Notice(r.cancel),
	}
	maps.Copy(table, r.guestMethods())
	maps.Copy(table, r.deferredMethods())
	maps.Copy(table, proxy.Methods(conn))
	return table
}

func (r *run) model(name string) (*model, error) {
	if m, named := r.models[name]; named {
		return m, nil
	}
	return nil, fault.New(fault.Denied, "this agent may not call %q, only %q", name, slices.Sorted(maps.Keys(r.models))).
		Hint("name it in the definition")
}

func (r *run) tell(omitted []protocol.Omission) {
	for _, omission := range omitted {
		if _, told := r.told.LoadOrStore(omission, true); !told {
			_ = r.conn.Notify(protocol.BrokerOmit, omission)
		}
	}
}

func errBusy() error {
	return fault.New(fault.Usage, "this agent already has a model call in progress")
}

func (r *run) load(ctx context.Context, prompt protocol.Prompt) (rpc.None, error) {
	files := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancelCall != nil {
		return rpc.None{}, errBusy()
	}
	if len(files) != 1 {
		return rpc.None{}, fault.New(fault.Usage, "a context is loaded from one file, not %d", len(files))
	}
	talk := newConversation(prompt, r.models)
	if err := talk.read(files[0]); err != nil {
		return rpc.None{}, err
	}
	r.talk = talk
	return rpc.None{}, nil
}

// begin registers the call before the next request is read, so that a cancel cannot overtake it.
func (r *run) begin(_ context.Context, request protocol.ModelCall) func() (protocol.ModelResult, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancelCall != nil {
		//nolint:unparam // rpc.Staged fixes the signature
		return func() (protocol.ModelResult, error) { return protocol.ModelResult{}, errBusy() }
	}
	ctx, cancel := context.WithCancel(r.ctx)
	r.cancelCall = cancel
	return func() (protocol.ModelResult, error) {
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			cancel()
			r.cancelCall = nil
		}()
		if !r.broker.enter() {
			return protocol.ModelResult{Failure: errCancelled()}, nil
		}
		defer r.broker.working.Done()
		if request.Item != "" && request.Item != r.spec.ID {
			r.spec.ID, r.talk = request.Item, newConversation(r.talk.prompt, r.models)
		}
		for _, message := range request.Append {
			r.talk.append(message)
		}
		return (&call{run: r, ModelCall: request}).make(ctx), nil
	}
}

func (r *run) cancel(context.Context, rpc.None) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancelCall != nil {
		r.cancelCall()
	}
}
