package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// question is a request for permission that the editor has been sent.
type question struct {
	withdraw context.CancelFunc
	id       sdk.ToolCallId
	// own is set if the tool call was made up only to carry the question.
	own bool
}

func (v *view) askPending() {
	pending, _ := v.host.Pending(v.Name)
	for _, asked := range pending {
		v.ask("", asked)
	}
}

// approvalAsked asks the editor. It skips a request that was already answered, as when a turn is shown from its start.
func (v *view) approvalAsked(e spore.Event, asked spore.Approval) {
	pending, err := v.host.Pending(v.Name)
	if err != nil || slices.Contains(pending, asked) {
		v.ask(callID(e.RunID, asked.CallNo), asked)
	}
}

func (v *view) ask(during sdk.ToolCallId, asked spore.Approval) {
	if _, twice := v.questions[asked.ApprovalNo]; twice {
		return
	}
	q := question{id: during}
	call := v.calls[during]
	if q.own = call == nil || asked.Kind != event.ToEdit && asked.Kind != event.ToRun; q.own {
		q.id = sdk.ToolCallId(fmt.Sprint("approval-", asked.ApprovalNo))
		kind := map[event.LeaveKind]sdk.ToolKind{event.ToEdit: sdk.ToolKindEdit, event.ToConnect: sdk.ToolKindFetch, event.ToChange: sdk.ToolKindFetch}[asked.Kind]
		opening := sdk.StartToolCall(q.id, plain.Line(asked.Title, 200), sdk.WithStartKind(cmp.Or(kind, sdk.ToolKindExecute)), sdk.WithStartStatus(sdk.ToolCallStatusPending))
		call = &toolCall{opening: opening.ToolCall}
		v.update(opening)
	}
	// Show the exact text that gets approved, so a command is shown in full, with its redirections.
	content := textContent(block("", asked.Title))
	if asked.Kind == event.ToEdit && len(call.opening.Content) > 0 {
		content = v.withOldText(call.opening.Content)
	}
	wait := v.conn.start("session/request_permission", sdk.RequestPermissionRequest{
		SessionId: v.id,
		ToolCall: sdk.ToolCallUpdate{
			ToolCallId: q.id, Title: sdk.PatchSet(call.opening.Title), Kind: sdk.PatchSet(call.opening.Kind),
			Status: sdk.PatchSet(sdk.ToolCallStatusPending), Content: sdk.PatchSet(content),
		},
		Options: []sdk.PermissionOption{
			{OptionId: "allow", Name: "Allow", Kind: sdk.PermissionOptionKindAllowOnce},
			{OptionId: "always", Name: "Always allow " + asked.Scope() + " in this project", Kind: sdk.PermissionOptionKindAllowAlways},
			{OptionId: "deny", Name: "Deny", Kind: sdk.PermissionOptionKindRejectOnce},
		},
	})
	var ctx context.Context
	ctx, q.withdraw = context.WithCancel(v.alive)
	v.questions[asked.ApprovalNo] = q
	v.asking.Go(func() { v.relay(ctx, asked.ApprovalNo, wait) })
}

// relay records the editor's answer. Anything but the two options that allow is a denial. If no answer comes, the request
// stays open for the command line, or for an editor that reconnects.
func (v *view) relay(ctx context.Context, approvalNo int64, wait func(context.Context, any) error) {
	var reply struct {
		Outcome struct{ Outcome, OptionID string }
	}
	err := wait(ctx, &reply)
	if ctx.Err() != nil || v.cancelled.Err() != nil { // a denial would let the turn go on until the stop takes effect
		return
	}
	answer := spore.Answer{ApprovalNo: approvalNo, Origin: origin}
	if chosen := reply.Outcome.OptionID; err == nil && reply.Outcome.Outcome == "selected" {
		answer.Allow, answer.Always = chosen == "allow" || chosen == "always", chosen == "always"
	}
	if _, err := v.host.Answer(v.Name, answer); err != nil && !fault.Is(err, fault.NotPending) {
		v.log.say("cannot answer approval %d: %v", approvalNo, err)
		v.update(sdk.UpdateAgentMessageText("\n\nYour answer could not be recorded: " + code(err.Error()) + "\n\n"))
	}
}

func (v *view) approvalAnswered(_ spore.Event, answer event.ApprovalAnswered) {
	q, asked := v.questions[answer.ApprovalNo]
	if !asked {
		return
	}
	q.withdraw()
	delete(v.questions, answer.ApprovalNo)
	if allowed := answer.Verdict == event.Allowed; q.own {
		v.update(sdk.UpdateToolCall(q.id, sdk.WithUpdateStatus(statusOf(allowed))))
	} else if allowed {
		v.update(sdk.UpdateToolCall(q.id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	}
}

func (v *view) withdrawQuestions() {
	for approvalNo := range v.questions {
		v.approvalAnswered(spore.Event{}, event.ApprovalAnswered{ApprovalNo: approvalNo, Verdict: event.Unanswered})
	}
	v.asking.Wait()
}
