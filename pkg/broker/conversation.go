package broker

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// provider is a conversation as one model's provider takes it.
type provider interface {
	Append(...message.Message)
	Reroute(protocol.Route)
	ask(ctx context.Context, request *protocol.ModelCall, grant *grant, delta func(message.Delta)) (llm.Reply, error)
}

type remote struct {
	*llm.Context
	client *http.Client
}

func (r remote) ask(ctx context.Context, request *protocol.ModelCall, grant *grant, delta func(message.Delta)) (llm.Reply, error) {
	return r.Call(ctx, r.client, llm.Request{MaxOutput: grant.maxOutput, Aside: request.Aside, Accepted: grant.accepted}, delta)
}

// conversation is a run's context, and what is known of its size.
type conversation struct {
	prompt protocol.Prompt
	views  map[*model]*view
	// guess is message.Tokens summed over the whole conversation.
	guess int64
	// least is a lower bound on its tokens, with any tokenizer.
	least tokenBound
}

// view is the conversation for one model.
type view struct {
	provider
	// unsent are messages that have not been encoded yet. That waits until the model is called, and a fallback seldom is.
	unsent []message.Message
	// correction is the difference between the provider's last count and the conversation's guess.
	correction int64
	cached     int64
	cachedAt   time.Time
	// cachedLong says that the cache was asked to last for an hour.
	cachedLong bool
	// counted is the provider's last count of the prompt's tokens. The prompt had countedWords words at that time.
	counted, countedWords int64
}

func newConversation(prompt protocol.Prompt, models map[string]*model) *conversation {
	c := &conversation{prompt: prompt, views: map[*model]*view{}, guess: message.Tokens(prompt.System)}
	c.least.words = message.Words(prompt.System)
	for _, tool := range prompt.Tools {
		c.guess += message.Tokens(tool.Name) + message.Tokens(tool.Description) + message.Tokens(tool.Schema)
	}
	for _, m := range models {
		if m.script != nil {
			c.views[m] = &view{provider: &scripted{model: m}}
		} else {
			c.views[m] = &view{provider: remote{llm.NewContext(m.Route, prompt), m.client}}
		}
	}
	return c
}

func (c *conversation) append(message message.Message) {
	c.guess += message.Tokens()
	c.least.add(&message)
	for _, v := range c.views {
		v.unsent = append(v.unsent, message)
	}
}

// read appends a file of messages. It attributes the token count in Prompt.Known to the last model that replied.
func (c *conversation) read(file io.Reader) error {
	var counter string
	var guessed, countedWords int64
	for count, decoder := 1, json.NewDecoder(file); ; count++ {
		var m message.Message
		if err := decoder.Decode(&m); err == io.EOF {
			break
		} else if err != nil {
			return fault.New(fault.Usage, "message %d of the context: %w", count, err)
		}
		c.append(m)
		if count == c.prompt.KnownMessages {
			guessed, countedWords = c.guess, c.least.words
		}
		if m.Role == message.Assistant {
			counter = m.Model
		}
	}
	for m, v := range c.views {
		if m.Model == counter && guessed > 0 && c.prompt.Known > 0 {
			v.correction, v.cached, v.cachedAt = c.prompt.Known-guessed, c.prompt.Known, time.UnixMilli(c.prompt.CachedAt)
			v.counted, v.countedWords = c.prompt.Known, countedWords
		}
	}
	return nil
}

// view brings a model's view up to date.
func (c *conversation) view(m *model) *view {
	v := c.views[m]
	v.Append(v.unsent...)
	v.unsent = nil
	return v
}

// expect predicts a call's input.
func (c *conversation) expect(m *model, aside string) message.Usage {
	v := c.views[m]
	total := c.guess + v.correction + message.Tokens(aside)
	// An aside forbids tool calls, which makes it another prompt to some caches.
	if aside == "" && v.warm() {
		return m.input(total, min(v.cached, total))
	}
	return m.input(total, 0)
}

// input splits a prompt's tokens into usage classes. Tokens that are not known to be cached count as input or as a cache write,
// whichever costs more.
func (m *model) input(total, cached int64) message.Usage {
	if m.LongCache {
		return message.Usage{CacheRead: cached, CacheWrite1h: total - cached}
	}
	if rates := m.Price.At(total); rates.CacheWrite > rates.Input {
		return message.Usage{CacheRead: cached, CacheWrite: total - cached}
	}
	return message.Usage{CacheRead: cached, Input: total - cached}
}

// learn records the provider's token count of the conversation as it is now.
func (c *conversation) learn(m *model, reply *llm.Reply, asked time.Time) {
	usage := reply.Usage
	if usage.Prompt() == 0 {
		return
	}
	v := c.views[m]
	v.correction, v.cached, v.cachedAt = usage.Prompt()-c.guess, 0, asked
	v.counted, v.countedWords, v.cachedLong = usage.Prompt(), c.least.words, m.LongCache
	if usage.Prompt() > usage.Input {
		v.cached = usage.Prompt()
	}
	if reply.Message.Native != "" {
		// Reasoning that was not shown still comes back as input.
		v.correction += max(0, usage.Output+usage.Thinking-reply.Message.Tokens())
	}
}
