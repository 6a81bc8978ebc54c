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

// openReply is a reply that still waits for tool results. It is added to the transcript only with all of them, since an agent may
// hold several conversations at once.
type openReply struct {
	message message.Message
	round   int
	calls   []*call
}

// beginRound, takeReply and keepExchange turn the broker's reports into the rounds, calls and events that the built-in loop would have.
func (g *guestRun) beginRound(_ context.Context, request protocol.GuestCall) (leave protocol.GuestLeave, _ error) {
	g.turn.syncTaking()
	var refusals string
	if g.changes != nil && len(request.Results) > 0 && !request.Aside { // its commands have ended
		refusals = g.changes.fold(&call{})
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	soft, hard := g.budget.crossed()
	g.commit(func(tx record.Tx) {
		for _, result := range request.Results {
			g.takeResult(tx, result)
		}
		if hard == "" && !g.ended() {
			if !request.Aside {
				leave.Note = g.adviceFor(tx, soft)
			}
			tx.Emit(g.Run, event.Round{Index: g.budget.nextRound()})
		}
	})
	if hard != "" {
		g.halt(hard)
	}
	if g.ended() {
		return leave, fault.New(fault.Cancelled, "the turn has ended")
	}
	if leave.Ceilings = g.ceilings(); refusals != "" {
		leave.Note = strings.TrimSpace(leave.Note + "\n" + notePrefix + refusals)
	}
	return leave, nil
}

// adviceFor returns the note about a soft limit. It repeats the note for as long as the limit applies, since the agent's own
// history never has it.
func (g *guestRun) adviceFor(tx record.Tx, soft event.Dimension) string {
	before := g.wrapped
	if g.advise(tx, soft); g.wrapped != before {
		g.advice = g.talk.unsent[len(g.talk.unsent)-1].Text
	} else if soft == "" {
		g.advice = ""
	}
	return g.advice
}

// answered is the stop reason of a run that has its answer.
func (g *guestRun) answered() event.StopReason {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wrapped != "" {
		return g.wrapped.Soft()
	}
	return event.Answer
}

func (g *guestRun) takeReply(_ context.Context, reply protocol.GuestReply) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.commit(func(tx record.Tx) {
		g.settle(tx, reply.Charges)
		rounds, _, usage := g.budget.used()
		tx.Tally(g.TurnNo, rounds, usage)
		switch {
		case reply.Aside:
		case reply.Failure == nil:
			g.markSession(tx) // now, since a stop or a limit may come before any answer
			g.startCalls(tx, &openReply{message: reply.Reply, round: rounds})
		case !reply.Undecoded && !g.ended() && limitOf(reply.Failure) == "":
			tx.Emit(g.Run, event.Retry{Model: g.def.Model, Why: reply.Failure.Message})
		}
	})
	if !reply.Aside {
		if keyRefused(g.last) && keyRefused(&reply) { // claude would go on trying for minutes
			g.fail(reply.Failure, fault.AuthInvalid)
		}
		g.last, g.refusal = &reply, ""
	}
	if reply.Failure != nil && limitOf(reply.Failure) != "" {
		g.end(record.Ending{StopReason: limitOf(reply.Failure).Hard(), Detail: reply.Failure.Error()})
	}
}

func keyRefused(reply *protocol.GuestReply) bool {
	return reply != nil && reply.Failure != nil && reply.Failure.Type == fault.AuthInvalid
}

func (g *guestRun) startCalls(tx record.Tx, reply *openReply) {
	for _, asked := range reply.message.Calls {
		c := &call{ToolCall: protocol.ToolCall{No: g.calls.number(), Call: asked}, started: time.Now()}
		g.recordStart(tx, c, guest.Describe(asked))
		reply.calls = append(reply.calls, c)
	}
	g.open = append(g.open, reply)
	g.transcribe(tx)
}

func (g *guestRun) takeResult(tx record.Tx, message message.Message) {
	result := protocol.ToolResult{Text: message.Text, Outcome: protocol.OK}
	if message.Failed {
		result.Outcome, result.Error = protocol.Exited, plain.Line(message.Text, maxEventResult)
	}
	for _, reply := range slices.Backward(g.open) {
		if at := slices.IndexFunc(reply.calls, func(c *call) bool { return c.ID == message.CallID && c.result == nil }); at >= 0 {
			if failure := guest.Failure(g.agent.Name, reply.calls[at].Call, message.Text); failure != "" {
				result.Outcome, result.Error = protocol.Exited, plain.Line(failure, maxEventResult)
			}
			g.endCall(tx, reply.calls[at], result)
			break
		}
	}
	g.transcribe(tx)
}

func (g *guestRun) endCall(tx record.Tx, c *call, result protocol.ToolResult) {
	c.result = &result
	g.recordEnd(tx, c, result, time.Since(c.started))
}

// transcribe moves the replies that have all of their results to the transcript.
func (g *guestRun) transcribe(tx record.Tx) {
	g.open = slices.DeleteFunc(g.open, func(reply *openReply) bool {
		if slices.ContainsFunc(reply.calls, func(c *call) bool { return c.result == nil }) {
			return false
		}
		if strings.TrimSpace(reply.message.Text) != "" || len(reply.calls) > 0 {
			tx.Say(g.Run, reply.round, record.MessageEntry, reply.message)
		}
		for _, c := range reply.calls {
			tx.Say(g.Run, reply.round, record.MessageEntry, c.answer())
		}
		return true
	})
}

// abandon closes the calls whose results never reached the broker.
func (g *guestRun) abandon() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.open) == 0 {
		return
	}
	g.commit(func(tx record.Tx) {
		for _, reply := range g.open {
			for _, c := range reply.calls {
				if c.result == nil {
					g.endCall(tx, c, protocol.ToolResult{Text: interrupted, Outcome: protocol.Killed, Error: "interrupted"})
				}
			}
		}
		g.transcribe(tx)
	})
}

func (g *guestRun) keepExchange(ctx context.Context, _ rpc.None) {
	var exchange protocol.Exchange
	if err := rpc.Attached(ctx, &exchange); err != nil {
		g.fail(err, fault.Internal)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if exchange.Refusal != "" {
		g.refusal = exchange.Refusal
	}
	g.commit(func(tx record.Tx) {
		tx.Exchange(g.Run, exchange)
		if exchange.Refusal != "" && !g.ended() {
			tx.Emit(g.Run, event.Refusal{What: "model call", Why: exchange.Refusal})
		}
	})
}

// beat sends a heartbeat, which names a call that the third-party agent is running.
func (g *guestRun) beat() {
	var tool string
	g.mu.Lock()
	for _, reply := range g.open {
		if at := slices.IndexFunc(reply.calls, func(c *call) bool { return c.result == nil }); at >= 0 {
			tool = reply.calls[at].Name
		}
	}
	g.mu.Unlock()
	g.beatDuring(tool)
}

func (g *guestRun) lastStop() message.Stop {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.last == nil {
		return message.Complete
	}
	return g.last.Stop
}

// number returns the run's next call number.
func (c *calls) number() protocol.CallNo {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	return c.last
}
