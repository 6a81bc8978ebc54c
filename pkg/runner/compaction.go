package runner

import (
	"cmp"
	"strings"

	"github.com/spore/spore/pkg/chat"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/plain"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/toolspec"
)

const (
	// maxKeptTokens is the most of the latest messages that a compaction leaves as they are.
	maxKeptTokens = 24_000
	// minRoom stops a very low limit from calling for a summary in every round.
	minRoom = 1_500

	summaryRequest = notePrefix + "The older part of this conversation is about to leave your context. Write notes that let you carry on " +
		"without it: what was asked and what was decided, facts and figures found, files made or changed, and what is still to do. " +
		"Use at most 600 words. Call no tool, and reply with the notes alone."
	summaryHeading = "Earlier messages have left your context; the record still has them all."
	requestHeading = "\n\nThe request in hand, word for word:\n"
)

// contextLimit is the size past which the context is compacted. A replay with a cold cache
// must leave at least half of the soft cost for the work.
func (r *run) contextLimit() int64 {
	model := r.spec.Routes[0].Price
	limit := r.def.History
	if model.Window > 0 {
		limit = min(limit, model.Window/2)
	}
	if cold := max(model.Input, model.CacheWrite); cold > 0 {
		limit = min(limit, int64(float64(r.def.Limits.Cost.Soft)/2/float64(cold)*1e6))
	}
	return max(limit, r.talk.fixed+minRoom)
}

// compactIfDue runs before every model call.
func (r *run) compactIfDue() error {
	size, limit := r.talk.tokens(), r.contextLimit()
	if size <= limit {
		return nil
	}
	keep := min(maxKeptTokens, (limit-r.talk.fixed)/3)
	cut, freed := r.talk.cut(keep)
	if freed < keep {
		return nil // a summary would cost money and gain little
	}
	r.emit(event.CompactionStarted{Tokens: size})
	result := r.callModel(summaryRequest)
	r.commit(func(tx record.Tx) { r.settle(tx, result.Charges) })
	summary := strings.TrimSpace(result.Reply.Text)
	switch {
	case result.Failure == nil && result.Stop == chat.Complete && summary != "":
		return r.compact(cut, keep, summary, "") // even if the run has ended, or the next would pay for it again
	case r.ended():
		return nil
	case result.Failure != nil && result.Failure.Type == BrokerDied:
		return result.Failure
	case result.Failure != nil:
		return r.compact(cut, keep, "", result.Failure.Message)
	}
	return r.compact(cut, keep, "", "the model gave no whole summary")
}

// shrink halves a context that the provider found too large, and so would not summarise either.
// It reports whether there was anything to drop.
func (r *run) shrink() (bool, error) {
	keep := sumTokens(r.talk.outline) / 2
	cut, freed := r.talk.cut(keep)
	if freed == 0 {
		return r.dropResults()
	}
	return true, r.compact(cut, min(maxKeptTokens, keep/2), "", "the context is too large for the model")
}

// dropResults takes out the latest calls and their results, when nothing else is left to drop: one read can be
// more than a small window holds. The model is told, so that it can ask for less.
func (r *run) dropResults() (bool, error) {
	c := r.talk
	asked := c.latestExchange()
	cut := asked + 1
	for cut < len(c.outline) && c.outline[cut].Role == chat.ToolRole {
		cut++
	}
	if cut == asked+1 {
		return false, nil
	}
	committed := r.commit(func(tx record.Tx) { c.note(tx, c.droppedNote(tx, asked, cut)) })
	if !committed {
		return false, nil
	}
	return true, r.compact(cut, minRoom, "", "the latest results are too large for the model")
}

// droppedNote tells which of the calls at asked failed, or the model would take a change that was never made for done.
// It quotes no result, since a note speaks for the runtime.
func (c *conversation) droppedNote(tx record.Tx, asked, end int) string {
	failed := map[string]bool{}
	for _, entry := range c.outline[asked+1 : end] {
		result := tx.MessageAt(entry.No)
		failed[result.CallID] = result.Failed
	}
	text := "The results of your latest calls are too large for your context, and are left out."
	for _, call := range tx.MessageAt(c.outline[asked].No).Calls {
		outcome := "Succeeded"
		if failed[call.ID] {
			outcome = "Failed"
		}
		text += "\n" + outcome + ": " + plain.Line(call.Name+" "+toolspec.Describe(call).Title, 100)
	}
	return text + "\nDo not repeat what succeeded. Run a command that computes or picks out what you need, or read with a small length."
}

// cut returns where in the outline to keep from, so that about keep tokens remain, and how many
// tokens of messages that frees. It keeps the latest exchange, and never parts a call from its result.
func (c *conversation) cut(keep int64) (index int, freed int64) {
	first := 0
	if c.state.Summary != 0 {
		first = 1
	}
	index = len(c.outline)
	var kept int64
	for i := len(c.outline) - 1; i >= first; i-- {
		if kept += c.outline[i].Tokens; kept > keep && index <= c.latestExchange() {
			break
		}
		if c.outline[i].Role != chat.ToolRole {
			index = i
		}
	}
	if index == len(c.outline) {
		return index, 0
	}
	return index, sumTokens(c.outline[first:index])
}

// latestExchange is where the part of the outline that the model has yet to answer begins:
// the last reply if it made calls, and else this turn's messages since that reply.
func (c *conversation) latestExchange() int {
	for i := len(c.outline) - 1; i >= 0; i-- {
		switch entry := c.outline[i]; {
		case entry.TurnNo != c.run.TurnNo:
			return i + 1
		case entry.Role == chat.Assistant && i+1 < len(c.outline) && c.outline[i+1].Role == chat.ToolRole:
			return i
		case entry.Role == chat.Assistant:
			return i + 1
		}
	}
	return 0
}

// compact replaces the entries before cut by a summary or, if there is none, by the last one and a marker.
// It repeats about quoted tokens of the request.
func (r *run) compact(cut int, quoted int64, summary, whyNone string) error {
	c := r.talk
	committed := r.commit(func(tx record.Tx) {
		text := notePrefix + summaryHeading + " Your notes on them:\n" + summary
		if summary == "" {
			tx.Emit(r.Run, event.CompactionFailed{Why: whyNone})
			earlier, _, _ := strings.Cut(tx.MessageAt(c.state.Summary).Text, requestHeading)
			const marker = "\n\nSome of them are in no notes."
			text = cmp.Or(strings.TrimSuffix(earlier, marker), notePrefix+summaryHeading) + marker
		}
		if request := r.request.before(c.outline[cut].No, quoted); request != "" {
			text += requestHeading + request
		}
		entry := tx.Say(r.Run, r.budget.round(), record.CompactionEntry, chat.Message{Role: chat.User, Text: text})
		c.state.Summary, c.state.First = entry.No, c.outline[cut].No
		c.rebase(tx)
		tx.SetContext(r.Thread, c.state)
		tx.Emit(r.Run, event.Compaction{SummaryChars: len(summary), FirstKeptIndex: c.state.First})
	})
	if !committed {
		return nil
	}
	return r.brokerError(c.load())
}
