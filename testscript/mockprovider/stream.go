package mockprovider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	bytesPerToken     = 4
	keepaliveInterval = 20 * time.Millisecond
)

type object = map[string]any

// stream writes one reply.
type stream struct {
	w       http.ResponseWriter
	ctx     context.Context
	request *Request
	reply   Reply
	usage   message.Usage
	events  int
}

func (s *stream) answer() {
	s.fillIn()
	s.w.Header().Set("Content-Type", "text/event-stream")
	switch s.request.API {
	case protocol.Messages:
		s.messages()
	case protocol.Responses:
		s.responses()
	default:
		s.chat()
	}
}

func (s *stream) fillIn() {
	reply, limit := &s.reply, s.request.MaxOutput
	reply.Stop, reply.Calls = cmp.Or(reply.Stop, message.Complete), slices.Clone(reply.Calls)
	written := len(reply.Text)
	for i := range reply.Calls {
		call := &reply.Calls[i]
		call.ID, call.Args = cmp.Or(call.ID, s.id("call", i)), cmp.Or(call.Args, "{}")
		written += len(call.Name) + len(call.Args)
	}
	tokens := func(bytes int) int64 { return int64(bytes+bytesPerToken-1) / bytesPerToken }
	s.usage = message.Usage{Input: tokens(len(s.request.Body)), Output: tokens(written), Thinking: tokens(len(reply.Thinking))}
	if reply.Usage != nil {
		s.usage = *reply.Usage
	}
	if limit > 0 && s.usage.Output+s.usage.Thinking > limit {
		reply.Stop, s.usage.Thinking = message.Truncated, min(s.usage.Thinking, limit)
		s.usage.Output = limit - s.usage.Thinking
	}
}

func (s *stream) id(kind string, i int) string {
	return fmt.Sprintf("%s_%d_%d", kind, s.request.Number, i)
}

// stopWord picks an API's word for how the reply ended.
func (s *stream) stopWord(complete, called, truncated, refused string) string {
	switch {
	case s.reply.Stop == message.Truncated:
		return truncated
	case s.reply.Stop == message.Refused:
		return refused
	case len(s.reply.Calls) > 0:
		return called
	}
	return complete
}

func (s *stream) withCost(usage object) object {
	if s.reply.Cost > 0 {
		usage["cost"] = s.reply.Cost
	}
	return usage
}

// openAIUsage counts as both of OpenAI's APIs do, under their own words for input and output.
func (s *stream) openAIUsage(input, output string) object {
	u := s.usage
	return s.withCost(object{
		input + "_tokens":          u.Prompt(),
		input + "_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWrite1h},
		output + "_tokens":         u.Output + u.Thinking,
		output + "_tokens_details": object{"reasoning_tokens": u.Thinking},
		"total_tokens":             u.Prompt() + u.Output + u.Thinking,
	})
}

// breaks plays the reply's failure, if it has one, in place of the stream's last events.
func (s *stream) breaks(sendError func(problem object)) bool {
	switch {
	case s.reply.Error != "" || s.reply.ErrorType != "":
		sendError(s.reply.problem())
	case s.reply.Hang:
		for s.ctx.Err() == nil {
			s.write(": keepalive\n\n")
			s.wait(keepaliveInterval)
		}
	default:
		return s.reply.Cut
	}
	return true
}

// event sends data under a name, which Chat Completions leaves empty.
func (s *stream) event(name string, data object) {
	s.wait(s.reply.Pace)
	if name != "" {
		data["type"] = name
		s.write("event: " + name + "\n")
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		panic(err) // Only a Cost that is not finite gets here.
	}
	s.write("data: " + string(encoded) + "\n\n")
	s.events++
}

func (s *stream) write(text string) {
	_, _ = io.WriteString(s.w, text) // A client that has gone ends the context.
}

// wait flushes first, so that a reply with no pauses costs one write.
func (s *stream) wait(pause time.Duration) {
	if pause <= 0 {
		return
	}
	if s.events > 0 {
		_ = http.NewResponseController(s.w).Flush()
	}
	select {
	case <-time.After(pause):
	case <-s.ctx.Done():
	}
}

// pieces splits text after each space, or less often where that would give more than about a hundred.
func pieces(text string) iter.Seq[string] {
	least := len(text) / 100
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			end, from := len(rest), min(least, len(rest))
			if space := strings.IndexByte(rest[from:], ' '); space >= 0 {
				end = from + space + 1
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
