// Package llm speaks the three model APIs: Anthropic Messages, OpenAI Responses and Chat Completions.
//
//	context := llm.NewContext(route, prompt)
//	context.Append(message.Message{Role: message.User, Text: "hello"})
//	reply, err := context.Call(ctx, client, llm.Request{MaxOutput: 1024}, show)
//
// A message is encoded once, and each request's bytes extend those of the one before it, so that
// caches hit and signed reasoning stays valid. A call is one attempt: retries and money are the caller's.
package llm

import (
	"slices"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// Context is a conversation, encoded for one route. It serves one goroutine at a time.
type Context struct {
	route   protocol.Route
	prompt  protocol.Prompt
	dialect dialect
	format  format
	ids     callIDs
	draft   draft
	// messages are read again only when the provider rejects a part of the history.
	messages []message.Message
}

// format writes one API's requests. A message's call ids are already those to send.
type format interface {
	path() string
	begin(d *draft, c *Context)
	add(d *draft, m *message.Message, lastResult bool)
	end(d *draft, c *Context, request Request)
}

// NewContext starts a conversation with no messages.
func NewContext(route protocol.Route, prompt protocol.Prompt) *Context {
	if prompt.CacheKey != "" && !isIdentifier(prompt.CacheKey, maxName) {
		prompt.CacheKey = digest(prompt.CacheKey)
	}
	c := &Context{route: route, prompt: prompt, dialect: dialectOf(route)}
	c.restart()
	return c
}

func (c *Context) restart() {
	switch c.route.API {
	case protocol.Messages:
		c.format = messagesFormat{c.dialect}
	case protocol.Responses:
		c.format = responsesFormat{c.dialect}
	default:
		c.format = &chatFormat{dialect: c.dialect}
	}
	c.messages, c.draft = nil, draft{}
	c.ids = callIDs{used: map[string]bool{}, nineCharacters: c.dialect.MistralRules}
	c.format.begin(&c.draft, c)
}

// Reroute encodes the conversation again, for a route to the same model that has changed.
func (c *Context) Reroute(route protocol.Route) {
	messages := c.messages
	c.route, c.dialect = route, dialectOf(route)
	c.restart()
	c.Append(messages...)
}

// Append adds messages to the conversation.
func (c *Context) Append(messages ...message.Message) {
	c.messages = append(c.messages, messages...)
	c.draft.reserve(messages)
	for _, m := range messages {
		switch m.Role {
		case message.Assistant:
			own := m.Model == c.route.Model
			if !own {
				m.Native, m.Thinking = "", ""
			}
			m.Calls = c.ids.assign(m.Calls, own)
		case message.ToolRole:
			m.CallID = c.ids.answer(m.CallID)
		case message.User:
		}
		c.format.add(&c.draft, &m, len(c.ids.waiting) == 0)
	}
}

// ending is what follows the conversation's bytes in one request.
func (c *Context) ending(request Request) []byte {
	tail := c.draft
	tail.bytes = nil
	if request.Aside != "" {
		c.format.add(&tail, &message.Message{Role: message.User, Text: request.Aside}, true)
	}
	tail.close()
	tail.raw("]")
	c.format.end(&tail, c, request)
	tail.raw("}")
	return tail.bytes
}

// checkMedia refuses a conversation whose files must all be shown, and cannot be.
func (c *Context) checkMedia() *Error {
	for i := 0; c.prompt.KeepMedia && i < len(c.messages); i++ {
		for _, media := range c.messages[i].Media {
			if !c.dialect.takes(media) {
				failure := permanent(fault.ProviderError, "it cannot take "+fileName(media)+" ("+media.MIME+")")
				failure.Fault.Next = "use another model, or attach the file's text"
				return failure
			}
		}
	}
	return nil
}

// shed drops the part of the history that a provider rejected, and reports whether there was any.
// Otherwise one unreadable image or stale signature would fail every later request too.
func (c *Context) shed(rejected part) bool {
	if rejected == mediaPart && c.prompt.KeepMedia {
		return false
	}
	messages, changed := slices.Clone(c.messages), false
	for i := range messages {
		m := &messages[i]
		if rejected == mediaPart && slices.ContainsFunc(m.Media, c.dialect.takes) {
			m.Text, m.Media, changed = withNotes(m.Text, m.Media), nil, true
		}
		// Signatures cover all that precedes them, so none survives a change.
		if m.Native != "" && m.Model == c.route.Model && (changed || rejected == reasoningPart) {
			m.Native, changed = "", true
		}
	}
	if changed {
		c.restart()
		c.Append(messages...)
	}
	return changed
}
