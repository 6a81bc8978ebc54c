package spore

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Conversation is one history of a spore. Its Name, SPORE@NAME, works wherever a spore's name does.
type Conversation struct {
	Name string `json:"name"`
	Made bool   `json:"made"`
}

// ConversationOptions apply only when a conversation is created.
type ConversationOptions struct {
	// Model and Effort override the definition's. Model must be one of the spore's models.
	Model, Effort string
	// Automatic marks a conversation that a schedule or a webhook started. A spore keeps only the latest of these.
	Automatic bool
	// Topic marks a conversation for one topic of a chat. A spore keeps the latest of these, and any that was used recently.
	Topic bool
}

// NewConversation starts a conversation with no history, and makes up its name.
func (h *Host) NewConversation(name string, options ConversationOptions) (Conversation, error) {
	return h.OpenConversation(name, strings.ToLower(rand.Text()[:8]), options)
}

// OpenConversation finds a spore's conversation by name, or starts it. An empty name means the main conversation.
func (h *Host) OpenConversation(name, conversation string, options ConversationOptions) (Conversation, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return Conversation{}, err
	}
	lead := ws.Lead()
	if ws, err = lead.Conversation(conversation); !fault.Is(err, fault.UnknownSpore) {
		return Conversation{Name: ws.Name}, err
	}
	if h.Starter.Launcher != nil {
		request := launch.Opening[ConversationOptions]{Conversation: conversation, Options: options}
		return launch.Relay[Conversation](context.Background(), h.Starter.Launcher, launch.MethodOpen, lead.Name, request)
	}
	chosen, err := h.choices(lead, options)
	if err != nil {
		return Conversation{}, err
	}
	ws, err = scaffold.StartConversation(lead, conversation, chosen)
	if err == nil {
		h.expireConversations(lead, time.Now())
	} else if found, missing := lead.Conversation(conversation); missing == nil && fault.Is(err, fault.Exists) { // another process made it first
		return Conversation{Name: found.Name}, nil
	}
	return Conversation{Name: ws.Name, Made: err == nil}, err
}

func (h *Host) choices(lead workspace.Workspace, options ConversationOptions) (chosen choice.Choices, err error) {
	chosen.Automatic, chosen.Topic = options.Automatic, options.Topic
	if options.Effort != "" {
		if err := CheckEffort(options.Effort); err != nil {
			return chosen, err
		}
		chosen.Fixed = map[string]string{"effort": options.Effort}
	}
	if options.Model != "" {
		chosen.Model, err = h.checkOffered(lead, options.Model)
	}
	return chosen, err
}

// Conversations lists a spore's conversations that have had a message, including the main one. The most recently used is first.
func (h *Host) Conversations(name string) ([]Status, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return nil, err
	}
	others, err := workspace.ListConversations(ws.Lead())
	all := slices.DeleteFunc(statusesOf(health.ReadEach(append(others, ws.Lead()))), Status.unused)
	slices.SortStableFunc(all, func(a, b Status) int { return b.ActiveAt().Compare(a.ActiveAt()) })
	return all, err
}

// CompactMessage returns a message that compacts a conversation: the model writes a summary, which then replaces the messages
// in its context. The focus says what the summary must keep, and may be empty. Pass the message to Send or Ask. It gets a turn
// of its own.
func CompactMessage(focus string) Message {
	return Message{Text: strings.TrimSpace(record.CompactCommand + " " + focus), Origin: record.Compacting}
}

func checkCompact(ws workspace.Workspace) error {
	subject := health.Read(ws)
	switch status, def := statusOf(subject), subject.Definition; {
	case def != nil && def.Agent != "":
		return fault.New(fault.Usage, "%s runs %s, which compacts its own conversation", ws.Name, def.Agent).Hint("start a new conversation")
	case status.State == StateWaiting:
		return fault.New(fault.Usage, "%s waits for the answer to its question", ws.Name).Hint("answer first, and then compact")
	}
	return nil
}
