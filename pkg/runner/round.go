package runner

import (
	"cmp"
	"context"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// maxRejections is how many replies in a row may be asked for again.
const maxRejections = 3

// roundState is how a run's rounds have gone so far.
type roundState struct {
	// wrapped is the limit that the agent has been told to wrap up for.
	wrapped    event.Dimension
	rejections int
	// flaw is what was wrong with the last reply, if the model was asked again.
	flaw    *fault.Error
	request request
}

// nextCalls calls the model until it asks for tools or the run ends. The caller holds step.
func (r *run) nextCalls() []message.Call {
	if r.parent == nil && r.turn.origin == record.Compacting {
		r.compactOnRequest()
		return nil
	}
	for r.beginRound() {
		result := r.callModel("")
		for r.makeRoom(&result) {
			result = r.callModel("")
		}
		r.judgeTrim(&result)
		if calls := r.takeReply(result); len(calls) > 0 {
			return calls
		}
	}
	return nil
}

// beginRound brings the conversation up to date, and reports whether a model call may follow.
func (r *run) beginRound() bool {
	in, err := r.nextInput()
	r.fail(err, fault.Internal)
	soft, hard := r.budget.crossed()
	if soft == "" && r.parent != nil {
		soft = r.parent.budget.sharedSoft()
	}
	if hard != "" {
		r.end(withCause(r.budget.hardEnding(hard), r.flaw))
	}
	if r.ended() {
		return false
	}
	r.commit(func(tx record.Tx) {
		r.addInput(tx, in)
		r.advise(tx, soft)
		tx.Emit(r.Run, event.Round{Index: r.budget.nextRound()})
	})
	if !r.ended() {
		r.fail(r.compactIfDue(), fault.Internal)
	}
	return !r.ended()
}

// advise tells the agent when it has crossed a soft limit, or that the limit has been lifted.
func (r *run) advise(tx record.Tx, soft event.Dimension) {
	switch {
	case soft != "" && r.wrapped == "":
		why := "This turn has reached its limit of " + map[event.Dimension]string{event.Rounds: "rounds", event.Cost: "cost", event.Wall: "time"}[soft] + "."
		if soft == event.Progress {
			why = "Your calls keep failing or repeating themselves."
		}
		r.talk.note(tx, why+" Answer now with what you have, and say what is unfinished.")
		tx.Emit(r.Run, event.Wrap{Dimension: soft})
		r.wrapped = soft
	case soft == "" && r.wrapped != "":
		r.talk.note(tx, "The limit has been raised. Carry on with the task.")
		r.wrapped = ""
	}
}

// takeReply records a model call, and either ends the run, returns the calls to make, or asks again.
func (r *run) takeReply(result protocol.ModelResult) []message.Call {
	reply := result.Reply
	output, flaw := r.judge(result)
	r.rejections, r.flaw = r.rejections+1, flaw
	again := flaw != nil && !r.ended() && flaw.Type != fault.ModelRefused && r.rejections <= maxRejections
	if flaw != nil {
		reply.Calls, reply.Native = nil, ""
	} else {
		r.rejections = 0
	}
	r.commit(func(tx record.Tx) {
		r.settle(tx, result.Charges)
		if result.Failure != nil && len(result.Charges) == 0 && limitOf(result.Failure) != "" {
			return
		}
		r.talk.replied(tx, &result)
		if result.Failure == nil && (strings.TrimSpace(reply.Text) != "" || len(reply.Calls) > 0) {
			r.talk.say(tx, record.MessageEntry, reply)
		}
		if again {
			r.talk.note(tx, "That did not pass: "+flaw.Error()+".")
			tx.Emit(r.Run, event.Rejected{Why: flaw.Message})
		}
		if rounds, _, usage := r.budget.used(); r.parent == nil {
			tx.Tally(r.TurnNo, rounds, usage)
		}
	})
	switch {
	case result.Failure != nil:
		r.endWith(result.Failure)
	case again:
	case flaw != nil:
		r.end(record.Ending{StopReason: event.Failed, Error: flaw.Type, Detail: flaw.Message})
	case len(reply.Calls) == 0 && r.wrapped != "":
		r.end(record.Ending{StopReason: r.wrapped.Soft(), Output: output})
	case len(reply.Calls) == 0:
		r.end(record.Ending{StopReason: event.Answer, Output: output})
	}
	if r.ended() {
		return nil
	}
	return reply.Calls
}

// endWith ends the run for a model call that failed.
func (r *run) endWith(failure *fault.Error) {
	if limitOf(failure) == "" {
		r.endIfOverdue()
	}
	r.end(failedEnding(failure))
}

func failedEnding(failure *fault.Error) record.Ending {
	switch limit := limitOf(failure); {
	case failure.Type == fault.BudgetSpent:
		return record.Ending{StopReason: limit.Hard(), Error: fault.BudgetSpent, Detail: failure.Error()}
	case limit != "":
		return record.Ending{StopReason: limit.Hard(), Detail: failure.Error()}
	}
	return record.Ending{StopReason: event.Failed, Error: failure.Type, Detail: failure.Error()}
}

// withCause adds to an ending the flaw whose retries used up a limit. Raising the limit would seldom help then.
func withCause(ending record.Ending, flaw *fault.Error) record.Ending {
	if flaw != nil {
		ending.Error, ending.Detail = flaw.Type, flaw.Message+"; "+ending.Detail
	}
	return ending
}

func limitOf(failure *fault.Error) event.Dimension {
	switch failure.Type {
	case fault.CostLimit, fault.BudgetSpent:
		return event.Cost
	case fault.SpendLimit:
		return event.Spend
	}
	return ""
}

// judge returns the answer that a reply gives, or its flaw with advice for the model.
func (r *run) judge(result protocol.ModelResult) (output string, flaw *fault.Error) {
	output, flaw, err := judgeReply(r.ctx, r.schema, result)
	if err != nil { // asking again would not help
		r.fail(err, fault.Internal)
		return "", fault.From(err, fault.Internal)
	}
	return output, flaw
}

// judgeReply returns an error if there is no verdict. The schema may be nil.
func judgeReply(ctx context.Context, schema *inspection.Schema, result protocol.ModelResult) (output string, flaw *fault.Error, err error) {
	output, flaw = result.Reply.Text, flawOf(result)
	if flaw == nil && result.Failure == nil && len(result.Reply.Calls) == 0 && schema != nil {
		if output, err = schema.Check(ctx, output); fault.Is(err, fault.InvalidAnswer) {
			flaw, err = fault.From(err, fault.InvalidAnswer).Hint("reply with the corrected JSON alone"), nil
		}
	}
	if flaw != nil || err != nil {
		output = ""
	}
	return output, flaw, err
}

func flawOf(result protocol.ModelResult) *fault.Error {
	text := result.Reply.Text
	switch {
	case result.Failure != nil:
	case result.Stop == message.Refused:
		return fault.New(fault.ModelRefused, "the model refused: %s", cmp.Or(plain.Line(text, 300), "it gave no reason"))
	case result.Stop == message.Truncated:
		return fault.New(fault.ReplyTruncated, "the reply was cut off at the output limit").Hint("give it again shorter, and write long content to files in parts")
	case result.Stop == message.Malformed:
		return fault.New(fault.MalformedCall, "the reply held a tool call that could not be read").
			Hint("make the call with no other text, or put an example in a code fence")
	case len(result.Reply.Calls) > 0:
	case strings.TrimSpace(text) == "":
		return fault.New(fault.EmptyReply, "the reply was empty").Hint("give your answer or call a tool")
	}
	return nil
}
