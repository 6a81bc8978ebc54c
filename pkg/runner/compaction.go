package runner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/pkg/record"
)

const (
	// maxKeptTokens bounds the latest messages, which a compaction keeps word for word.
	maxKeptTokens = 24_000
	// minRoom is the least room for messages. Without it, a very low limit would cause a summary in every round.
	minRoom = 1_500
	// maxOutages is how many turns may end on an outage or a rate limit during one summary. After that, the call is tried without
	// the older messages. Some servers report such failures for a context that they will never accept.
	maxOutages = 3

	summaryRequest = notePrefix + "The older part of this conversation is about to leave your context. Write notes that let you carry on " +
		"without it: what was asked and what was decided, facts and figures found, files made or changed, and what is still to do. " +
		"Use at most 600 words. Call no tool, and reply with the notes alone."
	summaryHeading = "Earlier messages have left your context; the record still has them all."
	requestHeading = "\n\nThe request in hand, word for word:\n"
)

// contextLimit is the size past which the context is compacted.
func (r *run) contextLimit() int64 {
	model := r.priceOf(r.def.Model)
	limit := min(r.def.History, r.affordable(model))
	if state := r.talk.state; model.Window == 0 && state.Model == r.def.Model {
		model.Window = state.Window
	}
	if model.Window > 0 {
		limit = min(limit, model.Window/2)
	}
	return max(limit, r.talk.fixed+minRoom)
}

// affordable returns the largest context that can be sent with a cold cache and still leave half of the money for the work.
func (r *run) affordable(model price.Model) int64 {
	return tokensFor(min(r.def.Limits.Cost.Soft, r.spendLimit())/2, model)
}

// tokensFor is how many tokens of input an amount pays for with a cold cache.
func tokensFor(amount money.Micros, model price.Model) int64 {
	cold := max(model.Input, model.CacheWrite)
	if cold == 0 {
		return math.MaxInt64
	}
	return int64(float64(amount) / float64(cold) * 1e6)
}

// spendLimit is the lowest of the limits on a day and a month.
func (r *run) spendLimit() money.Micros {
	const none = math.MaxInt64
	return min(cmp.Or(r.turn.root.def.SpendPerDay, none), cmp.Or(r.turn.config.SpendPerDay, none), cmp.Or(r.turn.config.SpendPerMonth, none))
}

// alwaysTooExpensive reports whether a call that was refused for its cost would be refused in later turns too. That is so for a first
// call, since it had the whole limit. It is also so for a context that alone costs nearly a day's or a month's money.
func (r *run) alwaysTooExpensive(result *protocol.ModelResult) bool {
	switch result.Failure.Type {
	case fault.CostLimit:
		return r.budget.round() == 1
	case fault.SpendLimit:
		return r.talk.tokens() > tokensFor(r.spendLimit()/10*9, r.priceOf(result.Model))
	}
	return false
}

func (r *run) priceOf(model string) price.Model {
	at := slices.IndexFunc(r.plan.Routes, func(route protocol.Route) bool { return route.Model == model })
	return r.plan.Routes[max(at, 0)].Price
}

// compactIfDue runs before every model call.
func (r *run) compactIfDue() error {
	c := r.talk
	if c.trim != nil && c.trim.over {
		c.trim = nil
		if err := c.load(); err != nil {
			return r.brokerError(err)
		}
	}
	size, limit := c.tokens(), r.contextLimit()
	// A trimmed context is not summarised: the summary would replace messages that the model was not shown.
	if size <= limit || c.trim != nil || c.unaffordable {
		return nil
	}
	keep := min(maxKeptTokens, (limit-c.fixed)/3)
	cut, freed := c.cut(keep)
	if freed < keep {
		return nil // a summary would cost money and gain little
	}
	if c.state.Overspent != 0 && c.state.Overspent == r.affordable(r.priceOf(r.def.Model)) {
		r.dropOldest(&protocol.ModelResult{Model: r.def.Model, Failure: fault.New(fault.CostLimit, "a summary would use up all the money that the limit on cost leaves")}, keep)
		return r.brokerError(c.load())
	}
	r.emit(event.CompactionStarted{Tokens: size})
	result := r.callModel(summaryRequest)
	r.commit(func(tx record.Tx) { r.settle(tx, result.Charges) })
	summary := strings.TrimSpace(result.Reply.Text)
	switch first := c.outline[cut].No; {
	case result.Failure == nil && result.Stop == message.Complete && summary != "":
		// The summary is stored even if the run has ended, or the next turn would pay for it again.
		text := notePrefix + summaryHeading + " Your notes on them:\n" + summary + r.request.before(first, keep)
		if !r.commit(func(tx record.Tx) { r.startFrom(tx, first, text, len(summary)) }) {
			return nil
		}
	case r.ended() || !r.doWithoutSummary(&result, keep):
		return nil
	}
	return r.brokerError(c.load())
}

// doWithoutSummary handles a summary that failed, and reports whether it has dropped the oldest messages instead.
// If the failure may be temporary, it ends the run and drops nothing.
func (r *run) doWithoutSummary(result *protocol.ModelResult, keep int64) bool {
	c := r.talk
	switch failure := result.Failure; {
	case failure == nil, failure.Type == fault.ProviderError, failure.Type == fault.ContentBlocked:
	case failure.Type == fault.ContextOverflow:
		return false // the model call itself will show how much must be left out
	case len(result.Charges) > 0 && r.alwaysTooExpensive(result):
		// The summary has used up a whole turn's money. Note that, so that no later turn tries again until the price or the limit changes.
		c.state.Overspent = r.affordable(r.priceOf(result.Model))
		r.giveUp(failure)
		return false
	case limitOf(failure) != "":
		c.unaffordable = true // the call itself may be cached, and so cheaper
		return false
	case !protocol.Passing(failure.Type):
		r.giveUp(failure)
		return false
	case c.state.Outages < maxOutages:
		c.state.Outages++
		r.giveUp(failure)
		return false
	}
	return r.dropOldest(result, keep) != ""
}

// giveUp ends the run because the summary failed. It stores the count of such failures for the next turn.
func (r *run) giveUp(failure *fault.Error) {
	r.commit(func(tx record.Tx) { tx.SetContext(r.CellNo, r.talk.state) })
	r.endWith(failure)
}

// cut returns the index in the outline from which to keep messages, so that about keep tokens remain. It also returns how many
// tokens that frees. It keeps the latest exchange, and never separates a call from its result.
func (c *conversation) cut(keep int64) (index int, freed int64) {
	first := 0
	if c.state.Summary != 0 || c.trim != nil && c.trim.lead != "" {
		first = 1
	}
	index = len(c.outline)
	var kept int64
	for i := len(c.outline) - 1; i >= first; i-- {
		if kept += c.outline[i].Tokens; kept > keep && index <= c.latestExchange() {
			break
		}
		if c.outline[i].Role != message.ToolRole {
			index = i
		}
	}
	if index == len(c.outline) {
		return index, 0
	}
	return index, sumTokens(c.outline[first:index])
}

// latestExchange returns the index in the outline of the part that the model has yet to answer. That starts at the last reply if
// the reply made calls, and otherwise at this turn's messages since that reply.
func (c *conversation) latestExchange() int {
	for i := len(c.outline) - 1; i >= 0; i-- {
		switch entry := c.outline[i]; {
		case entry.TurnNo != c.run.TurnNo:
			return i + 1
		case entry.Role == message.Assistant && i+1 < len(c.outline) && c.outline[i+1].Role == message.ToolRole:
			return i
		case entry.Role == message.Assistant:
			return i + 1
		}
	}
	return 0
}

// startFrom replaces the entries before first by one message, the lead. summaryChars is the length of the summary in it.
func (r *run) startFrom(tx record.Tx, first int64, lead string, summaryChars int) record.Entry {
	c := r.talk
	entry := tx.Say(r.Run, r.budget.round(), record.CompactionEntry, message.Message{Role: message.User, Text: lead})
	c.state.Summary, c.state.First, c.state.Outages, c.state.Overspent, c.state.Loans = entry.No, first, 0, 0, 0
	maps.DeleteFunc(c.state.Standins, func(entryNo int64, _ message.Message) bool { return entryNo < first })
	c.rebase(tx)
	tx.SetContext(r.CellNo, c.state)
	tx.Emit(r.Run, event.Compaction{SummaryChars: summaryChars, FirstKeptIndex: first})
	return entry
}
