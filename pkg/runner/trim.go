package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

const (
	// A message that is left out keeps standinEdge characters of each end. One below minBulkTokens is not worth leaving out.
	standinEdge   = 150
	minBulkTokens = 500

	// maxTemporaryTrims is how many turns in a row may use a temporary trim that rests on a guess. After that the trim is permanent. A
	// context that stayed too expensive to summarise would otherwise grow for ever.
	maxTemporaryTrims = 3

	unsummarised = "\n\nSome of them are in no notes."
)

// trim is what is left out of the context with no summary. At first only the broker's context has it. The record takes it once a
// model has replied. So nothing is lost if the trim does not help.
type trim struct {
	// lead, if set, replaces the summary and the entries before first.
	lead, why string
	first     int64
	standins  map[int64]message.Message
	// temporaryFor is set for a temporary trim, which lasts no longer than the run. It is the model that the trim is for.
	temporaryFor string
	// over is true once another model has replied, which ends a temporary trim.
	over bool
}

// trimFor returns the current trim, which the caller then cuts further. The trim is temporary if it is for a fallback model. It is
// also temporary if it rests on a guess, at a price or at the cause of a refusal.
func (r *run) trimFor(result *protocol.ModelResult) *trim {
	c := r.talk
	if c.trim == nil {
		c.trim = &trim{standins: map[int64]message.Message{}}
		maps.Copy(c.trim.standins, c.state.Standins)
	}
	switch guessed := result.Unexplained || result.Failure != nil && limitOf(result.Failure) != "" && r.priceOf(result.Model).Unpriced; {
	case result.Model != r.def.Model, guessed && c.trim.temporaryFor != "":
		c.trim.temporaryFor = result.Model
	case guessed && c.state.Loans < maxTemporaryTrims:
		c.trim.temporaryFor = result.Model
		c.state.Loans++ // the next reply records it
	}
	return c.trim
}

// makeRoom shortens the context after a call that failed, or may have failed, for its size. It reports whether the call is worth
// making again.
func (r *run) makeRoom(result *protocol.ModelResult) bool {
	var left string
	switch {
	case result.Failure == nil || r.ended():
	case result.Failure.Type == fault.ContextOverflow, result.Unexplained:
		left = r.fitWindow(result)
	case limitOf(result.Failure) != "" && len(result.Charges) == 0:
		left = r.fitMoney(result)
	}
	if left == "" || !r.commit(func(tx record.Tx) {
		r.settle(tx, result.Charges)
		tx.Emit(r.Run, event.Retry{Model: result.Model, Why: "without " + left + ", as " + result.Failure.Message})
	}) {
		return false
	}
	result.Charges = nil
	r.fail(r.brokerError(r.talk.load()), fault.Internal)
	return !r.ended()
}

// fitWindow takes one step towards a context that fits the model's window, and names what it left out, if anything. A message that
// is larger than all the rest goes before the history does, since a file can be read again in parts.
func (r *run) fitWindow(result *protocol.ModelResult) string {
	half := sumTokens(r.talk.outline) / 2
	if left := r.dropLargest(result, half); left != "" {
		return left
	}
	if left := r.dropOldest(result, half); left != "" {
		return left
	}
	return r.dropLargest(result, 0)
}

// fitMoney is like fitWindow, for a context that costs too much. It drops no history merely because the money has run out.
func (r *run) fitMoney(result *protocol.ModelResult) string {
	c := r.talk
	room := max(r.affordable(r.priceOf(result.Model))-c.fixed, minRoom)
	if left := r.dropLargest(result, room); left != "" {
		return left
	}
	if !r.alwaysTooExpensive(result) || c.tokens()-c.fixed <= room {
		return ""
	}
	return r.dropOldest(result, min(room, sumTokens(c.outline))/2)
}

// dropOldest drops the oldest messages, and keeps about keep tokens of the latest.
func (r *run) dropOldest(result *protocol.ModelResult, keep int64) string {
	c := r.talk
	cut, freed := c.cut(keep)
	if freed == 0 {
		return ""
	}
	var earlier string
	if err := r.turn.rec.Read(func(tx record.Tx) { earlier = tx.MessageAt(c.state.Summary).Text }); err != nil {
		r.fail(err, fault.Internal)
		return ""
	}
	earlier, _, _ = strings.Cut(earlier, requestHeading)
	t := r.trimFor(result)
	t.first, t.why = c.outline[cut].No, "the model gave no complete summary"
	if result.Failure != nil {
		t.why = result.Failure.Message
	}
	t.lead = cmp.Or(strings.TrimSuffix(earlier, unsummarised), notePrefix+summaryHeading) + unsummarised + r.request.before(t.first, min(keep, maxKeptTokens))
	return "the oldest messages"
}

// dropLargest leaves out the largest message, or round of results, that has more than above tokens.
func (r *run) dropLargest(result *protocol.ModelResult, above int64) string {
	var names []string
	r.fail(r.turn.rec.Read(func(tx record.Tx) {
		for _, batch := range r.talk.batches() {
			if len(names) > 0 || sumTokens(batch) <= above {
				return
			}
			for _, entry := range batch {
				if standin, name := r.talk.standin(tx, entry); name != "" {
					r.trimFor(result).standins[entry.No] = standin
					names = append(names, name)
				}
			}
		}
	}), fault.Internal)
	return plain.Line(strings.Join(slices.Compact(names), ", "), 300)
}

// batches lists the user messages and tool results, largest first. A round's results count as one.
func (c *conversation) batches() (all [][]record.Entry) {
	for i, entry := range c.outline {
		switch {
		case entry.Role == message.Assistant:
		case entry.Role == message.ToolRole && len(all) > 0 && c.outline[i-1].Role == message.ToolRole:
			all[len(all)-1] = append(all[len(all)-1], entry)
		default:
			all = append(all, []record.Entry{entry})
		}
	}
	slices.SortStableFunc(all, func(a, b []record.Entry) int { return cmp.Compare(sumTokens(b), sumTokens(a)) })
	return all
}

// standin returns an entry with its large content left out, and a name for what was left out. The name is empty if nothing may be
// left out: the current request, spore's own notes, or a file that a sub-agent must see.
func (c *conversation) standin(tx record.Tx, entry record.Entry) (m message.Message, name string) {
	if _, already := c.shown().Standins[entry.No]; already || entry.No == 0 || entry.Tokens < minBulkTokens {
		return m, ""
	}
	m = tx.MessageAt(entry.No)
	tooLarge := fmt.Sprintf(" left out: about %d tokens is too large for your context or your cost limit. ", entry.Tokens)
	head, tail := plain.Head(m.Text, standinEdge)+"\n"+notePrefix+"The middle is"+tooLarge, "\n"+plain.Tail(m.Text, standinEdge)
	switch {
	case len(m.Media) > 0 && !c.prompt.KeepMedia:
		var files []string
		for _, media := range m.Media {
			files = append(files, cmp.Or(media.Name, media.MIME))
		}
		name, m.Media = strings.Join(files, ", "), nil
		m.Text += fmt.Sprintf("\n%sThe content of %q is%sUse a command to get the part that you need, or say that you could not see it.", notePrefix, name, tooLarge)
	case len(m.Media) > 0:
	case m.Role == message.ToolRole:
		// Without the outcome, the model might believe in a change that was never made.
		outcome := "The call succeeded, so do not repeat it. "
		if m.Failed {
			outcome = "The call failed. "
		}
		name, m.Text = "the largest tool results", head+outcome+"Run a command that picks out what you need, or read with a small length."+tail
	case entry.TurnNo != c.run.TurnNo && !strings.HasPrefix(m.Text, notePrefix):
		name, m.Text = "the middle of an earlier message", head+tail
	}
	return m, name
}

// shown is the context as the broker has it.
func (c *conversation) shown() record.Context {
	state := c.state
	if t := c.trim; t != nil {
		state.Standins, state.Signed, state.Counted, state.CountedMessages = t.standins, neverSigned, 0, 0
		if t.lead != "" {
			state.Summary, state.First = 0, t.first
		}
	}
	return state
}

// judgeTrim decides after a model call whether the trim is kept. A failure ends the run, and the trim with it.
func (r *run) judgeTrim(result *protocol.ModelResult) {
	switch t := r.talk.trim; {
	case result.Failure != nil:
	case t == nil:
		if result.Model == r.def.Model { // the model accepts the whole context, so the earlier refusals were temporary
			r.talk.state.Loans = 0
		}
	case t.temporaryFor == "":
		r.keepTrim()
	default:
		result.Reply.Native = "" // it is signed over a history that the record does not have
		t.over = result.Model != t.temporaryFor
	}
}

// keepTrim makes the trim permanent, so that the record's context matches the broker's.
func (r *run) keepTrim() {
	c, t := r.talk, r.talk.trim
	r.commit(func(tx record.Tx) {
		r.flushStream(tx)
		c.trim, c.unaffordable, c.state.Standins, c.state.Loans = nil, false, t.standins, 0
		if t.lead == "" {
			c.rebase(tx)
			tx.SetContext(r.CellNo, c.state)
			return
		}
		tx.Emit(r.Run, event.CompactionFailed{Why: t.why})
		c.outline[0] = r.startFrom(tx, t.first, t.lead, 0)
	})
}
