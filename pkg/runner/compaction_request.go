package runner

import (
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// compactOnRequest is the whole of a turn that a person asked for with Host.Compact. Unlike compactIfDue it keeps
// no message word for word, and if the summary fails it leaves the context as it is.
func (r *run) compactOnRequest() {
	if r.ended() {
		return
	}
	var asked record.Message
	if !r.commit(func(tx record.Tx) {
		asked, _ = tx.MessageAfter(r.turn.taken)
		r.turn.takeUpTo(tx, asked.InboxNo)
	}) {
		return
	}
	c := r.talk
	if len(c.outline) == 0 || len(c.outline) == 1 && c.state.Summary != 0 {
		r.end(record.Ending{StopReason: event.Answer, Output: "There is nothing to compact."})
		return
	}
	messages, request := len(c.outline), summaryRequest
	if focus := strings.TrimSpace(strings.TrimPrefix(asked.Text, record.CompactCommand)); focus != "" {
		request += " The user says of these notes: " + focus
	}
	r.commit(func(tx record.Tx) {
		tx.Emit(r.Run, event.Round{Index: r.budget.nextRound()})
		tx.Emit(r.Run, event.CompactionStarted{Tokens: c.tokens()})
	})
	result := r.callModel(request)
	summary := strings.TrimSpace(result.Reply.Text)
	whole := result.Failure == nil && result.Stop == message.Complete && summary != "" && c.trim == nil
	r.commit(func(tx record.Tx) {
		r.settle(tx, result.Charges)
		rounds, _, usage := r.budget.used()
		if tx.Tally(r.TurnNo, rounds, usage); whole {
			r.startFrom(tx, tx.LastEntry()+1, notePrefix+summaryHeading+" Your notes on them:\n"+summary, len(summary))
		}
	})
	switch {
	case result.Failure != nil:
		r.endWith(result.Failure)
	case !whole:
		r.fail(fault.New(fault.EmptyReply, "the model gave no complete summary, so the conversation is unchanged").Hint("try again"), fault.Internal)
	default:
		r.end(record.Ending{StopReason: event.Answer, Output: "Compacted: the model now sees a summary in place of " + short.Plural(messages, "message") + "."})
	}
}
