package runner

import (
	"context"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// brokerMethods are what the broker may send on the run's connection.
func (r *run) brokerMethods() rpc.Table {
	table := rpc.Table{
		protocol.BrokerDelta:      rpc.Notice(r.stream),
		protocol.BrokerRetry:      rpc.Notice(r.recordRetry),
		protocol.BrokerQueued:     rpc.Notice(r.noteQueued),
		protocol.BrokerThrottled:  rpc.Notice(func(_ context.Context, wait protocol.Throttled) { r.emit(event.Throttled(wait)) }),
		protocol.BrokerOmit:       rpc.Notice(func(_ context.Context, omission protocol.Omission) { r.emit(event.Refusal(omission)) }),
		protocol.BrokerKey:        rpc.Func(r.runKeyCommand),
		protocol.NetworkCaller:    rpc.Ordered(r.networkCaller),
		protocol.NetworkRecord:    rpc.Notice(r.recordConnection),
		protocol.NetworkAskChange: rpc.Func(r.askToChange),
		protocol.NetworkAsk:       rpc.Func(r.askToConnect),
	}
	if r.guest != nil {
		table[protocol.GuestSecrets] = rpc.Func(r.secretsForBroker)
		table[protocol.GuestBegin] = rpc.Ordered(r.guest.beginRound)
		table[protocol.GuestEnd] = rpc.Notice(r.guest.takeReply)
		table[protocol.GuestRecord] = rpc.Notice(r.guest.keepExchange)
	}
	return table
}

func (r *run) recordRetry(_ context.Context, retry protocol.Retry) {
	r.commit(func(tx record.Tx) {
		r.flushStream(tx)
		tx.Emit(r.Run, event.Retry(retry))
	})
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
	r.model = rpc.Serve(ours, r.brokerMethods())
	spec := protocol.RunSpec{ID: r.ID, Tree: r.TurnID, Spore: r.turn.ws.Name, Routes: r.plan.Routes, Budget: r.plan.SharedBudget, Batch: r.isItem()}
	if r.command == nil {
		spec.Fallback = r.def.Fallback
	}
	opened, err := r.turn.broker.Start(protocol.BrokerOpen, spec, theirs)
	_ = theirs.Close()
	if err == nil && len(r.plan.Routes) > 0 && r.def.Agent == "" {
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
	return fault.New(fault.BrokerDied, "spore-broker has died").Hint("send again to go on")
}

func (r *run) brokerError(err error) error {
	if fault.Is(err, fault.PeerGone) {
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
	if result, err = callBroker(r.ctx, r.model, request); err != nil {
		r.turn.unsettled.Store(true)
		result.Failure = fault.From(r.brokerError(err), fault.BrokerDied)
	}
	return result
}

// callBroker cancels the call when ctx ends, and then waits a little to hear what it has cost.
func callBroker(ctx context.Context, conn *rpc.Conn, request protocol.ModelCall) (result protocol.ModelResult, err error) {
	wait, err := conn.Start(protocol.BrokerCall, request)
	if err != nil {
		return result, err
	}
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(brokerGrace, giveUp)
		_ = conn.Notify(protocol.BrokerCancel, nil)
	})()
	err = wait(patience, &result)
	return result, err
}

func (r *run) ceilings() protocol.Ceilings {
	day, month := r.turn.spend.Limits(r.turn.config)
	ceilings := protocol.Ceilings{
		Run: r.budget.hardCost(), Tree: r.turn.root.budget.hardCost(), Budget: r.plan.SharedCost,
		Day: day, Month: month, AccountDay: r.turn.root.def.SpendPerDay,
		Alone: r.alone != nil && r.alone(),
	}
	// A one-off with no daily limit, such as spore-spawn makes, does not count against the daily limit of other one-offs.
	if ceilings.AccountDay > 0 || !r.turn.ws.IsOneOff() {
		ceilings.Account = r.turn.account()
	}
	return ceilings
}

// settle records what a model call streamed and cost.
func (r *run) settle(tx record.Tx, charges []protocol.Charge) {
	r.flushStream(tx)
	for _, charge := range charges {
		tx.Charge(r.Run, charge)
		if r.cellDir != nil {
			tx.ChargeCell(r.Run, charge.Cost)
		}
		for payer := r; payer != nil; payer = payer.parent {
			payer.budget.charge(charge)
		}
	}
}
