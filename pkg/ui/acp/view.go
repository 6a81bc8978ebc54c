package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

// view turns the events of one prompt into updates. Only its task's goroutine uses it.
type view struct {
	*session
	host      *spore.Host
	cancelled context.Context
	// partial is set if the start of the turn was not seen.
	partial bool

	// starting is a made-up tool call that shows the turn as starting, until its first round.
	starting sdk.ToolCallId
	turnNo   int64
	// messageID changes whenever new text must start a new message.
	messageID sdk.MessageId
	// streamed is the text of the round's reply so far, and spoke is set once there is any message.
	streamed strings.Builder
	spoke    bool

	// usage is read at the first charge.
	usage *editor.Usage

	changes *event.Changes
	// settled describes what the definition's changes field did with the changes.
	settled string
	calls   map[sdk.ToolCallId]*toolCall
	// questions are the open requests for permission, by approval number.
	questions map[int64]question
	asking    sync.WaitGroup
}

func (s *session) newView() *view {
	return &view{session: s, calls: map[sdk.ToolCallId]*toolCall{}, questions: map[int64]question{}, messageID: newMessageID()}
}

func newMessageID() sdk.MessageId { return sdk.MessageId(rand.Text()) }

func (v *view) begin() {
	v.starting = sdk.ToolCallId("start-" + rand.Text())
	v.update(sdk.StartToolCall(v.starting, "Start "+v.Name, sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusInProgress)))
}

func (v *view) started(status sdk.ToolCallStatus) {
	if v.starting != "" {
		v.update(sdk.UpdateToolCall(v.starting, sdk.WithUpdateStatus(status)))
		v.starting = ""
	}
}

func (v *view) say(text string) {
	update := sdk.UpdateAgentMessageText(text)
	update.AgentMessageChunk.MessageId = new(v.messageID)
	v.update(update)
}

// tell shows a paragraph from spore itself, as a message of its own.
func (v *view) tell(text string) {
	if v.messageID = newMessageID(); v.spoke {
		text = "\n\n" + text
	}
	v.say(text + "\n\n")
	v.messageID, v.spoke = newMessageID(), false
}

func (v *view) show(e spore.Event) {
	if v.options.Debug {
		v.log.debug("%s: %s %s", v.Name, e.Name, eventtext.Line(e))
	}
	if on(e, v.toolStarted) || on(e, v.toolPrinted) || on(e, v.toolEnded) || on(e, v.approvalAsked) || on(e, v.approvalAnswered) || on(e, v.changed) {
		return
	}
	on(e, v.charged)
	if !e.OfCell() {
		_ = on(e, v.turnStarted) || on(e, v.roundBegun) || on(e, v.textStreamed) || on(e, v.retried) ||
			on(e, func(_ spore.Event, changes event.Changes) { v.changes = &changes }) ||
			on(e, func(spore.Event, event.Settled) { v.settled = code(eventtext.Line(e)) })
	}
	line := eventtext.Warning(e)
	if v.options.IncludeAgentOutput || e.Name == (event.Queued{}).EventName() || e.Name == (event.CompactionStarted{}).EventName() {
		line = eventtext.Line(e)
	}
	switch e.Name {
	case event.ToolBlock{}.EventName(), event.TurnEnd{}.EventName(), event.Changes{}.EventName(): // each is shown another way
	case event.Quarantine{}.EventName():
		v.tell(code(line))
	default:
		if line != "" {
			v.update(sdk.UpdateAgentThoughtText("\n\n" + code(line) + "\n\n"))
		}
	}
}

func on[P event.Payload](e spore.Event, handle func(spore.Event, P)) bool {
	payload, ok := event.As[P](e)
	if ok {
		handle(e, payload)
	}
	return ok
}

func (v *view) turnStarted(_ spore.Event, start event.TurnStart) {
	v.turnNo = start.TurnNo
	v.log.say("session %s has begun turn %d on %s", v.Name, start.TurnNo, start.Model)
}

func (v *view) roundBegun(spore.Event, event.Round) {
	v.started(sdk.ToolCallStatusCompleted)
	v.showLateResults()
	v.streamed.Reset()
	v.messageID = newMessageID()
}

func (v *view) textStreamed(_ spore.Event, stream event.Stream) {
	if stream.Kind == message.ThinkingDelta {
		v.update(sdk.UpdateAgentThoughtText(stream.Text))
		return
	}
	v.streamed.WriteString(stream.Text)
	v.say(stream.Text)
	v.spoke = true
}

// retried says that the reply starts again, because text that the editor has shown cannot be removed.
func (v *view) retried(spore.Event, event.Retry) {
	if v.streamed.Len() > 0 {
		v.tell("The reply above was cut off, and starts again.")
	}
	v.streamed.Reset()
}

// charged updates the usage. A sub-agent's cost is shown with the agent's own next reply.
func (v *view) charged(e spore.Event, usage event.Usage) {
	if v.usage == nil {
		total, err := editor.UsageOf(v.host, v.Name)
		if err != nil {
			return
		}
		v.usage = &total
	}
	if v.usage.Count(e.Seq, usage); e.OfCell() {
		return
	}
	v.update(sdk.SessionUpdate{UsageUpdate: &sdk.SessionUsageUpdate{
		Used: usage.Prompt() + usage.Output + usage.Thinking, Size: v.usage.Window, Cost: &sdk.Cost{Amount: v.usage.Cost.USD(), Currency: "USD"},
	}})
}

// finish ends all open calls and questions, and says how the turn ended.
func (v *view) finish(result spore.Result, err error) (sdk.StopReason, error) {
	v.withdrawQuestions()
	if err != nil && v.alive.Err() != nil && errors.Is(err, context.Canceled) {
		v.log.say("the turn of %s runs on", v.Name)
		return sdk.StopReasonCancelled, nil
	}
	v.started(sdk.ToolCallStatusFailed)
	v.showLateResults()
	v.failOpenCalls()
	if err != nil {
		v.tell(code(err.Error()))
		return "", err
	}
	turn := result.Turn
	v.log.say("session %s has ended turn %d: %s", v.Name, turn.TurnNo, turn.StopReason)
	if turn.Output != "" && (turn.StopReason == event.Question || strings.TrimSpace(v.streamed.String()) == "" && !v.partial) {
		v.tell(turn.Output)
	}
	if note := endingNote(turn); note != "" {
		v.tell(note)
	}
	if v.changes != nil && (v.options.EmitSummary || v.changes.Pending || v.changes.Unasked > 0) {
		v.tell(v.summary(turn.TurnNo))
	}
	if turn.TurnNo == 1 {
		v.update(sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{
			Title: sdk.PatchSet(editor.Title(v.host, v.Name)), UpdatedAt: sdk.PatchSet(turn.EndedAt.Format(time.RFC3339)),
		}})
	}
	return stopReason(turn)
}

func endingNote(turn spore.Turn) string {
	_, limit, _ := strings.Cut(string(turn.StopReason), ":")
	switch reason := turn.StopReason; {
	case reason == event.Quiet:
		return "The agent had nothing to say: " + code(cmp.Or(turn.Because, "it gave no reason"))
	case reason == event.Failed:
		return code(turn.Detail)
	case reason == event.Progress.Soft():
		return "The agent was told to finish, as its calls kept failing or repeating."
	case reason.IsSoft():
		return fmt.Sprintf("The agent was told to finish at the turn's %s limit. Send a message to go on.", limit)
	case reason.IsHard() && turn.Detail != "":
		return fmt.Sprintf("The turn was stopped at its %s limit: %s", limit, code(turn.Detail))
	case reason.IsHard():
		return fmt.Sprintf("The turn was stopped at its %s limit. Send a message to go on.", limit)
	}
	return ""
}

// stopReason converts a turn's stop reason to ACP's. It never returns refusal, which would promise that the prompt was
// removed from the conversation.
func stopReason(turn spore.Turn) (sdk.StopReason, error) {
	switch reason := turn.StopReason; {
	case reason == event.Cancelled:
		return sdk.StopReasonCancelled, nil
	case reason == event.Cost.Hard(), reason == event.Spend.Hard(), turn.Error == fault.ReplyTruncated:
		return sdk.StopReasonMaxTokens, nil
	case reason.IsHard():
		return sdk.StopReasonMaxTurnRequests, nil
	case reason == event.Failed && turn.Error != fault.ModelRefused:
		return "", &wireError{Code: internalError, Message: turn.Detail, Data: map[string]fault.Type{"type": turn.Error}}
	}
	return sdk.StopReasonEndTurn, nil
}
