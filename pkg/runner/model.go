package runner

import (
	"context"
	"slices"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// withModels names the models that the run may call. The broker gets no other keys.
func withModels(r *run) (err error) {
	r.spec.Routes, err = routes(r.turn.config, r.turn.ws.Dir, r.def)
	r.spec.Fallback = r.def.Fallback
	r.fromBroker[protocol.BrokerDelta] = rpc.Notice(func(_ context.Context, delta message.Delta) { r.stream(delta) })
	r.fromBroker[protocol.BrokerRetry] = rpc.Notice(func(_ context.Context, retry protocol.Retry) {
		r.commit(func(tx record.Tx) {
			r.flushStream(tx)
			tx.Emit(r.Run, event.Retry(retry))
		})
	})
	return err
}

// routes starts with the definition's own model. A fallback with no key is an error now, and not on the day that it is needed.
func routes(settings *config.Config, dir string, def *definition.Definition) (all []protocol.Route, err error) {
	for _, model := range slices.Concat([]string{def.Model}, def.Fallback) {
		route, err := settings.Route(model, dir)
		if err != nil && len(all) > 0 {
			failure := *fault.From(err, fault.Usage)
			failure.Message = "the fallback in " + workspace.Definition + ": " + failure.Message
			err = &failure
		}
		if err != nil {
			return nil, err
		}
		all = append(all, route)
	}
	return all, nil
}

// connect opens the run's own connection to the broker, and loads the conversation into it.
func (r *run) connect() error {
	if r.model != nil {
		return nil
	}
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return err
	}
	r.model = rpc.Serve(ours, r.fromBroker)
	opened, err := r.turn.broker.Start(protocol.BrokerOpen, r.spec, theirs)
	_ = theirs.Close()
	if err == nil && len(r.spec.Routes) > 0 && r.def.Agent == "" {
		err = r.openConversation()
	}
	if opened != nil {
		if refused := opened(r.ctx, nil); refused != nil {
			err = refused
		}
	}
	return r.brokerError(err)
}

func brokerDeath() error {
	return fault.New(BrokerDied, "spore-broker has died").Hint("send again to go on")
}

func (r *run) brokerError(err error) error {
	if fault.Is(err, rpc.Closed) {
		return brokerDeath()
	}
	return err
}

// callModel asks for the next reply, or for the answer to an aside. Whatever happens, the caller
// commits the result's charges with settle.
func (r *run) callModel(aside string) protocol.ModelResult {
	request := protocol.ModelCall{
		Model: r.def.Model, Aside: aside, Ordinal: r.talk.state.Replies,
		Ceilings: r.ceilings(), Deadline: r.budget.deadline().UnixMilli(),
	}
	var result protocol.ModelResult
	var err error
	if request.Append, err = r.talk.takeUnsent(); err != nil {
		return protocol.ModelResult{Failure: fault.From(r.brokerError(err), fault.Internal)}
	}
	wait, err := r.model.Start(protocol.BrokerCall, request)
	if err == nil {
		patience, giveUp := context.WithCancel(context.Background())
		defer giveUp()
		defer context.AfterFunc(r.ctx, func() {
			time.AfterFunc(brokerGrace, giveUp)
			_ = r.model.Notify(protocol.BrokerCancel, nil)
		})()
		err = wait(patience, &result)
	}
	if err != nil {
		r.turn.unsettled.Store(true)
		result.Failure = fault.From(r.brokerError(err), BrokerDied)
	}
	return result
}

func (r *run) ceilings() protocol.Ceilings {
	return protocol.Ceilings{
		Run: r.budget.hardCost(), Tree: r.turn.root.budget.hardCost(), Budget: r.sharedCost,
		Day: r.turn.config.SpendPerDay, Month: r.turn.config.SpendPerMonth,
	}
}

// settle records what a model call streamed and cost.
func (r *run) settle(tx record.Tx, charges []protocol.Charge) {
	r.flushStream(tx)
	for _, charge := range charges {
		tx.Charge(r.Run, charge)
		if r.site != nil {
			tx.ChargeCell(r.Run, charge.Cost)
		}
		for payer := r; payer != nil; payer = payer.parent {
			payer.budget.charge(charge)
		}
	}
}
