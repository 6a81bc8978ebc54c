package tui

import (
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/protocol/message"
)

const thoughtRunes = 600

// live is the part of a transcript that comes only from events.
type live struct {
	calls map[callKey]*call
	// cells has the running sub-agents, by run id.
	cells map[string]*cell
	// draft and thought are the reply that is streaming, as of streamedAt.
	draft      *block
	reply      *draft
	thought    string
	streamedAt time.Time
	activity   string
	// contextTokens is the size of the last model call, or zero if the history has been compacted since.
	contextTokens int64
	// unpatched are the calls that have ended with changes whose diff is yet to be read.
	unpatched []*call
}

type callKey struct {
	turnID string
	no     int
}

// observe applies an event. The page of the transcript that covers its time must have been appended first.
func (t *transcript) observe(e event.Event) {
	if e.OfCell() {
		t.observeCell(e)
		return
	}
	if piece, ok := event.As[event.Stream](e); ok {
		t.stream(e.At, piece)
	} else if start, ok := event.As[event.ToolStart](e); ok {
		t.start(e, start)
	} else if output, ok := event.As[event.ToolOutput](e); ok {
		t.amend(e, output.CallNo, func(c *call) { c.printed.add(output.Shown()) })
	} else if end, ok := event.As[event.ToolEnd](e); ok {
		t.amend(e, end.CallNo, func(c *call) {
			if c.end, c.printed = &end, (recentOutput{}); len(c.changes) > 0 {
				t.unpatched = append(t.unpatched, c)
			}
		})
	} else if usage, ok := event.As[event.Usage](e); ok {
		t.contextTokens = usage.Prompt() + usage.Output
		t.addNotice(e)
	} else if change, ok := event.As[event.Change](e); ok {
		t.amend(e, change.CallNo, func(c *call) { c.changes = append(c.changes, change) })
	} else {
		t.addNotice(e)
	}
}

func (t *transcript) addNotice(e event.Event) {
	switch e.Name {
	case event.Round{}.EventName():
		t.endDraft("thinking")
	case event.TurnEnd{}.EventName():
		t.endDraft("")
	case event.Queued{}.EventName(), event.CompactionStarted{}.EventName():
		t.activity = eventtext.Line(e)
	case event.Compaction{}.EventName():
		t.contextTokens = 0
	case event.Retry{}.EventName():
		t.endDraft(eventtext.Line(e))
	case event.Changes{}.EventName():
		changes, _ := event.As[event.Changes](e)
		next := "/diff, /undo"
		if changes.Pending {
			next = "/diff, then /accept or /reject"
		}
		t.insert(e.At, drawNote(accent, "±", dotted(eventtext.Changed(changes), next)))
	case event.Settled{}.EventName(), event.Unwrap{}.EventName():
		t.insert(e.At, drawNote(accent, "·", eventtext.Line(e)))
	case event.ApprovalAsked{}.EventName(), event.Gap{}.EventName():
	default:
		if warning := eventtext.Warning(e); warning != "" {
			t.insert(e.At, drawNote(yellow, "!", warning))
		}
	}
}

func (t *transcript) endDraft(activity string) {
	t.draft, t.reply, t.thought, t.activity = nil, nil, "", activity
}

func (t *transcript) stream(at time.Time, piece event.Stream) {
	if t.streamedAt = at; t.draft == nil {
		t.reply, t.draft = &draft{}, &block{draw: t.drawDraft}
	}
	if piece.Kind == message.ThinkingDelta {
		t.thought, t.activity = plain.Tail(t.thought+piece.Text, thoughtRunes), "thinking"
	} else {
		t.reply.text.WriteString(piece.Text)
		t.activity = "writing"
	}
	t.draft.changed()
}

// streaming is false as soon as the transcript has the reply.
func (t *transcript) streaming() bool { return t.draft != nil && t.streamedAt.After(t.lastReplyAt) }

func (t *transcript) drawDraft(width int, _ bool) []string {
	if t.reply.text.Len() > 0 {
		return indent(t.reply.layout(width - 2))
	}
	lines := wrap(aside, t.thought, width-2)
	return indent(lines[max(len(lines)-foldedOutputLines, 0):])
}

// start gives a call in the transcript its number. Call ids alone are not enough, because some providers repeat them.
func (t *transcript) start(e event.Event, start event.ToolStart) {
	t.endDraft("running " + start.Name)
	turnNo := t.turnNos[e.TurnID]
	t.unstarted = slices.DeleteFunc(t.unstarted, func(c *call) bool { return c.turnNo < turnNo })
	match := -1
	for i, c := range t.unstarted {
		if c.turnNo == turnNo && c.ID == start.CallID && !c.block.at.After(e.At) && (match < 0 || c.block.at.After(t.unstarted[match].block.at)) {
			match = i
		}
	}
	if match >= 0 {
		c := t.unstarted[match]
		c.no, t.calls[callKey{e.TurnID, start.CallNo}] = start.CallNo, c
		t.unstarted = slices.Delete(t.unstarted, match, match+1)
	}
}

func (t *transcript) amend(e event.Event, callNo int, change func(*call)) {
	if c := t.calls[callKey{e.TurnID, callNo}]; c != nil {
		change(c)
		c.block.changed()
	}
}

func (t *transcript) observeCell(e event.Event) {
	if start, ok := event.As[event.CellStart](e); ok {
		t.amend(e, start.CallNo, func(c *call) {
			t.cells[e.RunID] = &cell{CellStart: start, of: c}
			c.cells = append(c.cells, t.cells[e.RunID])
		})
	}
	sub := t.cells[e.RunID]
	if sub == nil {
		return
	}
	if end, ok := event.As[event.CellEnd](e); ok {
		sub.end = &end
		delete(t.cells, e.RunID)
	} else if start, ok := event.As[event.ToolStart](e); ok {
		sub.doing = start.Name + " " + start.Title
	} else if round, ok := event.As[event.Round](e); ok {
		sub.doing = "round " + short.Count(int64(round.Index))
	}
	sub.of.block.changed()
}
