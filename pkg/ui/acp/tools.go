package acp

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/runner/guest"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

// Limits on how much of the changed files is shown at once. spore diff shows the rest.
const (
	maxDiffs     = 50
	maxDiffBytes = 1 << 20
)

// eventResultRunes is the length at which an event cuts a result.
const eventResultRunes = 200

// toolCall is a call that was shown to the editor, but whose full result has not been sent yet.
type toolCall struct {
	turnID, callID string
	// opening is the call as the editor first got it.
	opening *sdk.SessionUpdateToolCall
	changed bool
	diffs   []sdk.ToolCallContent
	ended   bool
	// printed is the last lines of a command that still runs.
	printed []string
}

// callID returns an id that is the same while a turn runs and when it is replayed. A provider's own ids may repeat.
func callID(runID string, callNo int) sdk.ToolCallId {
	return sdk.ToolCallId(fmt.Sprintf("%s-%d", runID, callNo))
}

// describe returns the update that shows what a call is about to do.
func (s *session) describe(id sdk.ToolCallId, call message.Call) sdk.SessionUpdate {
	about, edits := describeCall(call)
	title := call.Name
	if about.Title != call.Name {
		title += " " + about.Title
	}
	update := sdk.StartToolCall(id, plain.Line(title, 200),
		sdk.WithStartKind(sdk.ToolKind(about.Category)), sdk.WithStartStatus(sdk.ToolCallStatusInProgress))
	shown := update.ToolCall
	if json.Valid([]byte(call.Args)) {
		shown.RawInput = json.RawMessage(call.Args)
	}
	if about.Path != "" {
		shown.Locations = []sdk.ToolCallLocation{{Path: s.shown(about.Path)}}
	}
	for _, edit := range edits[:min(len(edits), maxDiffs)] {
		diff := sdk.ToolDiffContent(s.shown(edit.Path), edit.New)
		if edit.Old != "" {
			diff.Diff.OldText = &edit.Old
		}
		shown.Content = append(shown.Content, diff)
	}
	if shown.Kind == sdk.ToolKindExecute && about.Title != about.Detail {
		shown.Content = textContent(block("sh", about.Detail))
	}
	return update
}

// describeCall describes a call of spore's tools or, if it fits none of them, of a third-party agent's. Their tool names
// overlap, and a transcript does not say whose a call is.
func describeCall(call message.Call) (toolspec.Description, []guest.Edit) {
	args, err := toolspec.Parse(call)
	if err != nil {
		about := guest.Describe(call)
		if about.Category != string(sdk.ToolKindEdit) {
			return about, nil
		}
		return about, guest.Edits(call)
	}
	var edits []guest.Edit
	if call.Name == toolspec.Write {
		edits = append(edits, guest.Edit{Path: args.Path, New: args.Content})
	}
	for _, edit := range args.Edits {
		edits = append(edits, guest.Edit{Path: args.Path, Old: edit.Old, New: edit.New})
	}
	return toolspec.Describe(call), edits
}

func textContent(text string) []sdk.ToolCallContent {
	return []sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(text))}
}

func (v *view) toolStarted(e spore.Event, start event.ToolStart) {
	id, call := callID(e.RunID, start.CallNo), message.Call{Name: start.Name, Args: start.Args}
	if !json.Valid([]byte(call.Args)) { // an event cuts long arguments short
		call.Args = editor.CallArgs(v.host, v.Name, e.RunID, start.CallNo)
	}
	update := v.describe(id, call)
	if e.OfCell() { // a sub-agent's paths are relative to its own directory
		update.ToolCall.Title, update.ToolCall.Locations = "sub-agent: "+update.ToolCall.Title, nil
	}
	v.calls[id] = &toolCall{turnID: e.RunID, callID: start.CallID, opening: update.ToolCall}
	v.update(update)
}

// withOldText adds the text that a write would replace. It reads the file, so it is right only while the call waits for
// approval.
func (v *view) withOldText(content []sdk.ToolCallContent) []sdk.ToolCallContent {
	if len(content) != 1 || content[0].Diff == nil || content[0].Diff.OldText != nil {
		return content
	}
	diff := content[0].Diff
	within, err := filepath.Rel(v.cwd, diff.Path)
	if err != nil {
		return content
	}
	old, err := textfile.ReadIn(v.Dir, within, maxDiffBytes)
	if err != nil || !isText(old) {
		return content
	}
	return []sdk.ToolCallContent{sdk.ToolDiffContent(diff.Path, diff.NewText, string(old))}
}

func isText(content []byte) bool {
	return len(content) <= maxDiffBytes && utf8.Valid(content) && !strings.ContainsRune(string(content), 0)
}

func (v *view) changed(e spore.Event, change event.Change) {
	if call := v.calls[callID(e.RunID, change.CallNo)]; call != nil {
		call.changed = true
	}
}

func (v *view) toolEnded(e spore.Event, end event.ToolEnd) {
	id := callID(e.RunID, end.CallNo)
	call := v.calls[id]
	if call == nil {
		return
	}
	call.ended = true
	options := []sdk.ToolCallUpdateOpt{sdk.WithUpdateStatus(statusOf(end.Outcome == protocol.OK))}
	if call.changed && !e.OfCell() {
		var places []sdk.ToolCallLocation
		call.diffs, places = v.diffs(spore.ChangeQuery{Turn: v.turnNo, Call: end.CallNo})
		options = append(options, sdk.WithUpdateLocations(places))
	} else if end.Outcome == protocol.OK && call.opening.Kind == sdk.ToolKindEdit {
		call.diffs = call.opening.Content
	}
	result, whole := end.Result, utf8.RuneCountInString(end.Result) < eventResultRunes
	if !whole && !e.OfCell() {
		if text, found := editor.CallResult(v.host, v.Name, call.turnID, call.callID); found && strings.HasPrefix(text, end.Result) {
			result, whole = text, true
		}
	} else if !whole {
		result, whole = result+"…", true
	}
	if whole {
		delete(v.calls, id)
	}
	v.update(sdk.UpdateToolCall(id, append(options, sdk.WithUpdateContent(append(call.diffs, v.result(result)...)))...))
}

func statusOf(ok bool) sdk.ToolCallStatus {
	if ok {
		return sdk.ToolCallStatusCompleted
	}
	return sdk.ToolCallStatusFailed
}

func (s *session) result(text string) []sdk.ToolCallContent {
	head := plain.Head(text, max(s.options.ToolResultMax, 0))
	if head != text {
		head += fmt.Sprintf("\n… %d more characters", utf8.RuneCountInString(text[len(head):]))
	}
	return textContent(block("", head))
}

// showLateResults sends the full results that were not yet recorded when their calls ended. That happens when a call ends
// before an earlier one of its round.
func (v *view) showLateResults() {
	for id, call := range v.calls {
		if !call.ended {
			continue
		}
		if text, found := editor.CallResult(v.host, v.Name, call.turnID, call.callID); found {
			v.update(sdk.UpdateToolCall(id, sdk.WithUpdateContent(append(call.diffs, v.result(text)...))))
		}
		delete(v.calls, id)
	}
}

// failOpenCalls marks the unfinished calls of a runner that died as failed.
func (v *view) failOpenCalls() {
	for id := range v.calls {
		v.update(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusFailed)))
	}
	clear(v.calls)
}
