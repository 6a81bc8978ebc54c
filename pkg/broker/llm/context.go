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
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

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
	// withheld names the files that the provider has rejected. leftOut lists every file that the model is not shown.
	withheld []string
	leftOut  []protocol.Omission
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
	c.messages, c.leftOut, c.draft = nil, nil, draft{}
	c.ids = callIDs{used: map[string]bool{}, nineCharacters: c.dialect.MistralRules}
	c.format.begin(&c.draft, c)
}

// Reroute encodes the conversation again after the route has changed. The route must lead to the same model.
func (c *Context) Reroute(route protocol.Route) {
	messages := c.messages
	c.route, c.dialect = route, dialectOf(route)
	c.dialect.refused = slices.Concat(route.Refused, c.withheld)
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
		c.noteLeftOut(&m)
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
	tail.others(gjson.Parse(c.controls(request).members))
	tail.raw("}")
	return tail.bytes
}

func (c *Context) controls(request Request) *controls {
	controls := newControls(c.route, c.dialect, cmp.Or(request.MaxOutput, c.route.Price.MaxOutput, defaultMaxTokens))
	controls.askForSummaries()
	if request.Aside == "" {
		controls.setSchema(c.prompt.Schema, len(c.prompt.Tools) > 0)
	}
	return controls
}

// unsign drops the model's own signed reasoning, and reports whether there was any.
// Otherwise one stale signature would fail every later request too.
func (c *Context) unsign() bool {
	messages, changed := slices.Clone(c.messages), false
	for i := range messages {
		if m := &messages[i]; m.Native != "" && m.Model == c.route.Model {
			m.Native, changed = "", true
		}
	}
	if changed {
		c.messages = messages
		c.Reroute(c.route)
	}
	return changed
}
