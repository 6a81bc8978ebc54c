package timeline

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func (f *fold) event(e event.Event) {
	r := f.runs[e.RunID]
	if r == nil {
		if r = f.cell(0, e.RunID); r == nil {
			return
		}
	}
	if e.Name == (event.Round{}).EventName() || e.Name == (event.Retry{}).EventName() {
		r.saidFrom = e.Seq
	}
	step := &Step{ID: fmt.Sprint("e", e.Seq), Start: e.At, Round: r.round}
	if round, ok := event.As[event.Round](e); ok {
		r.closeRequest(e, event.Complete{})
		step.Kind, step.Name, step.Round, step.Open = Model, r.model, round.Index, true
		r.round, r.models[round.Index] = round.Index, r.add(step, 0)
	} else if start, ok := event.As[event.CellStart](e); ok {
		r.model = start.Model
	} else if usage, ok := event.As[event.Usage](e); ok {
		r.charge(step, usage)
	} else if start, ok := event.As[event.ToolStart](e); ok {
		step.Title, step.Args, step.Open = start.Title, start.Args, true
		r.beginCall(step, start.Name, start.CallID, start.CallNo)
	} else if end, ok := event.As[event.ToolEnd](e); ok {
		r.endCall(step, end)
	} else if connection, ok := event.As[protocol.Connection](e); ok {
		r.connect(step, connection)
	} else if change, ok := event.As[event.Change](e); ok {
		step.Kind, step.Name, step.Title, step.Outcome, step.Detail = Change, change.Dir, change.Path, change.Kind, change.Doubt
		step.Text = change.Remark
		if !e.OfCell() {
			step.CallNo = change.CallNo
		}
		r.add(step, change.CallNo)
	} else if complete, ok := event.As[event.Complete](e); ok {
		r.closeRequest(e, complete)
	} else if isNotice(e.Name) {
		step.Kind, step.Name, step.Title = Notice, e.Name, strings.TrimPrefix(eventtext.Line(e), "sub-agent: ")
		r.add(step, 0)
	}
}

// isNotice is false for the events that another step, or the turn itself, already shows.
func isNotice(name string) bool {
	switch name {
	case "turn_start", "turn_end", "inbox_read", "interject", "tool_block", "cell_end", "changes":
		return false
	}
	return true
}

// charge ends the round's request. If that was already charged, as after a retry or a summary, it adds another step.
func (r *run) charge(step *Step, usage event.Usage) {
	end := step.Start
	asked := r.models[r.round]
	// A charge with no tokens and no time is the ledger's estimate for requests that never reported back.
	if usage.Estimated && usage.Usage == (message.Usage{}) && usage.ElapsedMs == 0 {
		if asked != nil && asked.Open {
			asked.Usage, asked.End, asked.Open, asked.Outcome, asked.Failed = &usage, end, false, interrupted, true
			return
		}
		step.Kind, step.Name, step.Title, step.Usage = Notice, "estimate", "requests that never reported back are charged at their reservations", &usage
		r.add(step, 0)
		return
	}
	if asked != nil && asked.Usage == nil {
		step = asked
	} else {
		step.Kind, r.models[r.round] = Model, r.add(step, 0)
		step.Start = end.Add(-millis(usage.ElapsedMs))
	}
	if begun := end.Add(-millis(usage.ElapsedMs)); begun.After(step.Start) {
		step.Start = begun
	}
	step.Name, step.Usage, step.End, step.Open = usage.Model, &usage, end, false
}

// closeRequest ends a request that was never charged.
func (r *run) closeRequest(e event.Event, run event.Complete) {
	if asked := r.models[r.round]; asked != nil && asked.Open {
		asked.End, asked.Open, asked.Outcome, asked.Failed = e.At, false, string(run.StopReason), run.StopReason == event.Failed
	}
}

func (r *run) beginCall(step *Step, name, id string, callNo int) {
	step.Kind, step.Name, step.CallID, step.CallNo = Tool, name, id, callNo
	r.add(step, 0)
	if r.named[callKey{r.round, id}] = step; callNo != 0 {
		r.calls[callNo] = step
	}
}

func (r *run) endCall(step *Step, end event.ToolEnd) {
	at := step.Start
	if begun := cmp.Or(r.calls[end.CallNo], r.named[callKey{r.round, end.CallID}]); begun != nil {
		step = begun
	} else {
		step.Start = at.Add(-millis(end.DurationMs))
		r.beginCall(step, end.Name, end.CallID, end.CallNo)
	}
	step.End, step.Open, step.Text = at, false, end.Result
	step.Outcome, step.Failed, step.Detail = string(end.Outcome), end.Outcome != protocol.OK, end.Error
}

// connect adds a connection's step. A connection may be reported twice, and still gets one step.
func (r *run) connect(step *Step, c protocol.Connection) {
	at := step.Start
	if opened := r.connections[c.No]; opened != nil {
		step = opened
	} else {
		step.Start, r.connections[c.No] = at.Add(-millis(c.DurationMs)), r.add(step, int(c.Call))
	}
	step.Kind, step.Name, step.Title, step.Open = Connection, c.String(), strings.TrimSpace(c.Method+" "+c.Path), c.Open
	step.Outcome, step.Detail = "allowed", fmt.Sprintf("sent %s, received %s", short.Bytes(c.Sent), short.Bytes(c.Received))
	if !c.Open {
		step.End = at
	}
	switch {
	case !c.Allowed:
		step.Outcome, step.Failed, step.Detail = "refused", true, c.Trouble()
	case c.Error != "":
		step.Outcome, step.Failed, step.Detail = "failed", true, c.Trouble()
	case c.Status != 0:
		step.Outcome = strconv.Itoa(c.Status)
	}
}

// stream gives the request in flight what the model has said so far.
func (f *fold) stream() {
	const maxBatches = 5000
	root := f.byCellNo[0]
	asked := root.models[root.round]
	if asked == nil || !asked.Open || asked.Entries != nil {
		return
	}
	said := map[message.DeltaKind]*strings.Builder{message.MessageDelta: {}, message.ThinkingDelta: {}}
	for _, e := range f.tx.Events(root.saidFrom, maxBatches) {
		if delta, ok := event.As[event.Stream](e); ok && !e.OfCell() && said[delta.Kind] != nil {
			said[delta.Kind].WriteString(delta.Text)
		}
	}
	asked.Text, asked.Thinking = said[message.MessageDelta].String(), said[message.ThinkingDelta].String()
}
