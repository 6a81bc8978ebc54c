package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// itemTalk is one item's conversation. It goes past one round only if a reply has to be asked for again.
type itemTalk struct {
	*Asker
	lane   *rpc.Conn
	item   *record.Item
	unsent []message.Message
	// began is moved forward by the time that calls have waited in the queue, which does not count against the time limit.
	began time.Time
	// wrapped is the soft limit that the item has passed.
	wrapped event.Dimension
	// replayed counts the deferred calls that were replayed. The ledger has charged those under other names.
	replayed     int
	replayedCost money.Micros
}

func (t *itemTalk) say(m message.Message) {
	t.unsent = append(t.unsent, m)
	m.Native = ""
	t.item.Messages = append(t.item.Messages, m)
}

func (t *itemTalk) round(ctx context.Context) error {
	result, err := t.call(ctx)
	if err != nil {
		return err
	}
	item, reply := t.item, result.Reply
	if result.Failure != nil && result.Failure.Type == fault.HardLimit {
		item.Ending = (&budget{limits: t.plan.Def.Limits}).hardEnding(event.Wall)
		return nil
	} else if result.Failure != nil {
		item.Ending = failedEnding(result.Failure)
		return nil
	}
	output, flaw, err := judgeReply(ctx, t.plan.Schema, result)
	if flaw == nil && len(reply.Calls) > 0 {
		flaw = fault.New(fault.MalformedCall, "the reply called a tool, and there are none").Hint("give your answer")
	}
	if flaw != nil {
		reply.Calls, reply.Native = nil, ""
	}
	if reply.Text != output || reply.Thinking != "" { // otherwise the output is all that there is to record
		t.say(reply)
	}
	switch {
	case err != nil:
		item.Ending = failedEnding(fault.From(err, fault.Internal))
	case flaw != nil:
		t.askAgain(flaw)
	case t.wrapped == "":
		item.Ending = record.Ending{StopReason: event.Answer, Output: output}
	case t.plan.Def.OnWrap.Keeps(true):
		item.Ending = record.Ending{StopReason: t.wrapped.Soft(), Output: output}
	default:
		item.Ending = record.Ending{StopReason: t.wrapped.Soft(), Detail: cell.Discarded}
	}
	return nil
}

// askAgain tells the model of a flaw, or ends the item with it.
func (t *itemTalk) askAgain(flaw *fault.Error) {
	item := t.item
	used := budget{limits: t.plan.Def.Limits, started: t.began, rounds: item.Rounds, spent: item.Cost}
	soft, hard := used.crossed()
	switch {
	case flaw.Type == fault.ModelRefused || item.Rounds > maxRejections:
		item.Ending = record.Ending{StopReason: event.Failed, Error: flaw.Type, Detail: flaw.Message}
	case hard != "":
		item.Ending = withCause(used.hardEnding(hard), flaw)
	default:
		t.unsent = slices.DeleteFunc(t.unsent, func(m message.Message) bool { return strings.TrimSpace(m.Text) == "" })
		t.say(note("That did not pass: " + flaw.Error() + "."))
		t.wrapped = cmp.Or(t.wrapped, soft)
	}
}

// call returns an error only if it is not known what became of the call.
func (t *itemTalk) call(ctx context.Context) (result protocol.ModelResult, err error) {
	turn, item, limits := t.batch.turn, t.item, t.plan.Def.Limits
	if t.deferral != nil && t.lane == nil {
		if result, done, err := t.deferral.replay(ctx, t); done {
			item.Rounds++
			return result, err
		}
	}
	if t.lane == nil {
		asked := time.Now()
		if t.lane, err = t.takeLane(ctx); err != nil {
			return result, err
		}
		t.began = t.began.Add(time.Since(asked))
	}
	request := protocol.ModelCall{
		Model: t.plan.Def.Model, Item: item.RunID, Append: t.unsent, Ordinal: item.Rounds,
		Deadline: t.began.Add(limits.Wall.Hard).UnixMilli(),
		Ceilings: t.ceilings(),
	}
	request.Ceilings.Run = max(1, limits.Cost.Hard-t.replayedCost)
	item.Rounds, t.unsent = item.Rounds+1, nil
	if result, err = callBroker(ctx, t.lane, request); err != nil {
		turn.unsettled.Store(true)
		return result, turn.root.brokerError(err)
	}
	t.began = t.began.Add(time.Duration(result.WaitedMs) * time.Millisecond)
	for _, charge := range result.Charges {
		item.Charges, item.Cost = append(item.Charges, charge), item.Cost+charge.Cost
	}
	return result, nil
}
