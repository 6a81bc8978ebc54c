package timeline

import (
	"cmp"
	"fmt"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

// line adds a transcript entry's text to the step that the events made for it. If there is none, it makes the step.
func (f *fold) line(line record.CellLine) {
	r := f.byCellNo[line.CellNo]
	if r == nil {
		if r = f.cell(line.CellNo, ""); r == nil {
			return
		}
	}
	own := &Step{ID: fmt.Sprint("l", line.EntryNo), Start: line.At, Round: line.Round}
	step := own
	switch {
	case line.Role == message.ToolRole:
		if step = r.call(line.Round, line.CallID); step == nil {
			step, own.Kind, own.Name = r.add(own, 0), Tool, "result"
		}
		step.Failed = line.Failed
	case line.Role == message.Assistant && line.Kind == record.MessageEntry:
		// Round 0 has what came before the page's first round of that run.
		if step = cmp.Or(r.models[line.Round], r.models[0]); step == nil || step.Entries != nil {
			step, own.Kind = r.add(own, 0), Model
		}
		step.Name, step.Thinking, step.Calls = cmp.Or(step.Name, line.Model), line.Thinking, line.Calls
		for i, call := range line.Calls {
			r.ask(&Step{ID: fmt.Sprint(own.ID, ".", i), Start: line.At, Round: line.Round}, call, line.EntryNo)
		}
	default:
		own.Kind, own.Name = Message, string(line.Kind)
		r.add(own, 0)
	}
	step.Text, step.Entries = line.Text, append(step.Entries, line.EntryNo)
}

func (r *run) call(round int, id string) *Step {
	return cmp.Or(r.named[callKey{round, id}], r.named[callKey{0, id}])
}

// ask gives a call its full arguments. An event has only their start.
func (r *run) ask(step *Step, call message.Call, entryNo int64) {
	if begun := r.call(step.Round, call.ID); begun != nil {
		step = begun
	} else {
		step.Kind, step.Name, step.CallID, r.named[callKey{step.Round, call.ID}] = Tool, call.Name, call.ID, r.add(step, 0)
	}
	step.Title, step.Args, step.Entries = cmp.Or(step.Title, toolspec.Describe(call).Title), call.Args, append(step.Entries, entryNo)
}
