package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/guest"
)

// openReply joins the transcript only with all of its results, since an agent may hold several conversations at once.
type openReply struct {
	message message.Message
	round   int
	calls   []*call
}

// watch turns the broker's reports into the rounds, calls and events that the built-in loop would have.
func (v *visit) watch() {
	v.fromBroker[protocol.GuestBegin] = rpc.Ordered(v.beginRound)
	v.fromBroker[protocol.GuestEnd] = rpc.Notice(v.takeReply)
	v.fromBroker[protocol.GuestRecord] = rpc.Notice(v.keepExchange)
}

func (v *visit) beginRound(_ context.Context, request protocol.GuestCall) (leave protocol.GuestLeave, _ error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	soft, hard := v.budget.crossed()
	v.commit(func(tx record.Tx) {
		for _, result := range request.Results {
			v.takeResult(tx, result)
		}
		if hard == "" && !v.ended() {
			if !request.Aside {
				leave.Note = v.adviceFor(tx, soft)
			}
			tx.Emit(v.Run, event.Round{Index: v.budget.nextRound()})
		}
	})
	if hard != "" {
		v.halt(hard)
	}
	if v.ended() {
		return leave, fault.New(protocol.Cancelled, "the turn has ended")
	}
	leave.Ceilings = v.ceilings()
	return leave, nil
}

// adviceFor repeats the note about a soft limit for as long as that holds, since the agent's own history never has it.
func (v *visit) adviceFor(tx record.Tx, soft event.Dimension) string {
	before := v.wrapped
	if v.advise(tx, soft); v.wrapped != before {
		v.advice = v.talk.unsent[len(v.talk.unsent)-1].Text
	} else if soft == "" {
		v.advice = ""
	}
	return v.advice
}

// answered is the stop reason of a run that has its answer.
func (v *visit) answered() event.StopReason {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.wrapped != "" {
		return v.wrapped.Soft()
	}
	return event.Answer
}

func (v *visit) takeReply(_ context.Context, reply protocol.GuestReply) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.commit(func(tx record.Tx) {
		v.settle(tx, reply.Charges)
		rounds, _, usage := v.budget.used()
		tx.Tally(v.TurnNo, rounds, usage)
		switch {
		case reply.Aside:
		case reply.Failure == nil:
			v.markSession(tx) // now, since a stop or a limit may come before any answer
			v.startCalls(tx, &openReply{message: reply.Reply, round: rounds})
		case !reply.Undecoded && !v.ended() && limitOf(reply.Failure) == "":
			tx.Emit(v.Run, event.Retry{Model: v.def.Model, Why: reply.Failure.Message})
		}
	})
	if !reply.Aside {
		if keyRefused(v.last) && keyRefused(&reply) { // claude would go on trying for minutes
			v.fail(reply.Failure, protocol.AuthInvalid)
		}
		v.last, v.refusal = &reply, ""
	}
	if reply.Failure != nil && limitOf(reply.Failure) != "" {
		v.end(record.Ending{StopReason: limitOf(reply.Failure).Hard(), Detail: reply.Failure.Error()})
	}
}

func keyRefused(reply *protocol.GuestReply) bool {
	return reply != nil && reply.Failure != nil && reply.Failure.Type == protocol.AuthInvalid
}

func (v *visit) startCalls(tx record.Tx, reply *openReply) {
	for _, asked := range reply.message.Calls {
		c := &call{ToolCall: protocol.ToolCall{No: v.calls.number(), Call: asked}, started: time.Now()}
		v.recordStart(tx, c, guest.Describe(asked))
		reply.calls = append(reply.calls, c)
	}
	v.open = append(v.open, reply)
	v.transcribe(tx)
}

func (v *visit) takeResult(tx record.Tx, message message.Message) {
	result := protocol.ToolResult{Text: message.Text, Outcome: protocol.OK}
	if message.Failed {
		result.Outcome, result.Error = protocol.Exited, plain.Line(message.Text, maxEventResult)
	}
	for _, reply := range slices.Backward(v.open) {
		if at := slices.IndexFunc(reply.calls, func(c *call) bool { return c.ID == message.CallID && c.result == nil }); at >= 0 {
			if failure := guest.Failure(v.agent.Name, reply.calls[at].Call, message.Text); failure != "" {
				result.Outcome, result.Error = protocol.Exited, plain.Line(failure, maxEventResult)
			}
			v.endCall(tx, reply.calls[at], result)
			break
		}
	}
	v.transcribe(tx)
}

func (v *visit) endCall(tx record.Tx, c *call, result protocol.ToolResult) {
	c.result = &result
	v.recordEnd(tx, c, result, time.Since(c.started))
}

// transcribe moves the replies that have all of their results to the transcript.
func (v *visit) transcribe(tx record.Tx) {
	v.open = slices.DeleteFunc(v.open, func(reply *openReply) bool {
		if slices.ContainsFunc(reply.calls, func(c *call) bool { return c.result == nil }) {
			return false
		}
		if strings.TrimSpace(reply.message.Text) != "" || len(reply.calls) > 0 {
			tx.Say(v.Run, reply.round, record.MessageEntry, reply.message)
		}
		for _, c := range reply.calls {
			tx.Say(v.Run, reply.round, record.MessageEntry, c.answer())
		}
		return true
	})
}

// abandon closes the calls whose results never passed the broker.
func (v *visit) abandon() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.open) == 0 {
		return
	}
	v.commit(func(tx record.Tx) {
		for _, reply := range v.open {
			for _, c := range reply.calls {
				if c.result == nil {
					v.endCall(tx, c, protocol.ToolResult{Text: interrupted, Outcome: protocol.Killed, Error: "interrupted"})
				}
			}
		}
		v.transcribe(tx)
	})
}

func (v *visit) keepExchange(ctx context.Context, _ rpc.None) {
	var exchange protocol.Exchange
	if err := rpc.Attached(ctx, &exchange); err != nil {
		v.fail(err, fault.Internal)
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if exchange.Refusal != "" {
		v.refusal = exchange.Refusal
	}
	v.commit(func(tx record.Tx) {
		tx.Exchange(v.Run, exchange)
		if exchange.Refusal != "" && !v.ended() {
			tx.Emit(v.Run, event.Refusal{What: "model call", Why: exchange.Refusal})
		}
	})
}

// beat knows of the calls that the guest runs itself.
func (v *visit) beat() {
	var tool string
	v.mu.Lock()
	for _, reply := range v.open {
		if at := slices.IndexFunc(reply.calls, func(c *call) bool { return c.result == nil }); at >= 0 {
			tool = reply.calls[at].Name
		}
	}
	v.mu.Unlock()
	v.beatDuring(tool)
}

func (v *visit) lastStop() message.Stop {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last == nil {
		return message.Complete
	}
	return v.last.Stop
}

// number gives a call its place in the run.
func (c *calls) number() protocol.CallNo {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	return c.last
}
