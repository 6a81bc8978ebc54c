package acp

import (
	"strconv"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/spore"
)

// replay shows a turn from the transcript, which is kept longer than its events. With onlyPrompt it shows only the prompt,
// because events will show the rest.
func (s *session) replay(turn spore.Logged, onlyPrompt bool) {
	var unanswered []*sdk.SessionUpdateToolCall
	calls := 0
	for _, line := range turn.Entries {
		id := new(sdk.MessageId("entry-" + strconv.FormatInt(line.EntryNo, 10)))
		switch {
		case line.Kind != "message" || onlyPrompt && line.Role != message.User:
		case line.Role == message.User:
			update := sdk.UpdateUserMessageText(line.Text)
			update.UserMessageChunk.MessageId = id
			s.update(update)
		case line.Role == message.Assistant:
			if line.Thinking != "" {
				s.update(sdk.UpdateAgentThoughtText(line.Thinking))
			}
			if line.Text != "" {
				update := sdk.UpdateAgentMessageText(line.Text)
				update.AgentMessageChunk.MessageId = id
				s.update(update)
			}
			for _, call := range line.Calls {
				calls++
				unanswered = append(unanswered, s.describe(callID(turn.TurnID, calls), call).ToolCall)
			}
		case len(unanswered) > 0: // results come in the order of their calls
			call := unanswered[0]
			unanswered = unanswered[1:]
			if line.Failed && call.Kind == sdk.ToolKindEdit {
				call.Content = nil
			}
			call.Status, call.Content = statusOf(!line.Failed), append(call.Content, s.result(line.Text)...)
			s.update(sdk.SessionUpdate{ToolCall: call})
		}
	}
	for _, call := range unanswered {
		s.update(sdk.SessionUpdate{ToolCall: call})
	}
	if turn.StopReason == event.Question {
		s.update(sdk.UpdateAgentMessageText("\n\n" + turn.Output))
	} else if note := endingNote(turn.Turn); note != "" {
		s.update(sdk.UpdateAgentMessageText("\n\n" + note))
	}
}
