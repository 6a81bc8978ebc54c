package llm

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// MaxReplyBytes limits what is kept of a reply. It is about a million tokens.
	MaxReplyBytes = 4 << 20
	// maxStreamBytes limits a stream with its framing, which is some 300 bytes a token.
	maxStreamBytes = 256 << 20
	// entryBytes is what a block, an item or a call counts towards MaxReplyBytes, besides its text.
	entryBytes = 128

	paragraph = "\n\n"
)

// Reply is what one attempt gave.
type Reply struct {
	// Message has Calls and Native only if the reply is Complete.
	Message message.Message
	Stop    message.Stop
	Usage   message.Usage
	// UsageFinal is true if Usage is the provider's final count, so that no estimate is needed.
	UsageFinal bool
	// ArgTokens estimates the size of the tool arguments that were streamed. Only a Complete reply keeps the arguments themselves.
	ArgTokens int64
	// Accepted says that the provider may bill the request.
	Accepted bool
	// Billed is the cost that the provider reports, if it reports one.
	Billed *money.Micros
	// Omitted lists what was left out of the request. RefusedFile names a file that the provider rejected, in the form that
	// Route.Refused takes.
	Omitted     []protocol.Omission
	RefusedFile string
	// Signatures is set only by Outcome.
	Signatures Signatures
	// unsaidStop marks a stream that closed properly and gave no reason for its end.
	unsaidStop bool
	// stoppedForCalls is true if the server gave tool calls as its reason to stop, even if it sent none.
	stoppedForCalls bool
}

// decoder reads one API's replies into a collector.
type decoder interface {
	event(event gjson.Result)
	// whole reads a reply that was not streamed.
	whole(body gjson.Result)
	// end follows the last event, however the reply ended.
	end()
	// complete gives the calls and the native form of a reply that ended well.
	complete() (calls []message.Call, native string)
}

// collector is the part of a reply in progress that all APIs share.
type collector struct {
	Reply
	delta          func(message.Delta)
	text, thinking strings.Builder
	held           int
	// ended says that no more events matter.
	ended bool
	// closed says that the stream ended with its closing mark.
	closed bool
	// apart says that the next text begins a paragraph.
	apart   bool
	refused bool
	failure *Error
}

// Decode reads a successful response's body, streamed or not, as Call does. Message.Model is left empty.
func Decode(api protocol.API, body io.Reader, delta func(message.Delta)) (Reply, error) {
	reply, failure := decode(api, body, delta)
	if failure != nil {
		return reply, failure.from("the provider", "")
	}
	return reply, nil
}

func decode(api protocol.API, body io.Reader, delta func(message.Delta)) (Reply, *Error) {
	c := &collector{delta: delta}
	var d decoder
	switch api {
	case protocol.Messages:
		d = &messagesDecoder{collector: c, blocks: map[int64]*block{}}
	case protocol.Responses:
		d = &responsesDecoder{collector: c, items: map[int64]gjson.Result{}}
	default:
		d = &chatDecoder{collector: c, tag: thinkTag{marks: marks{openThink, closeThink}}, byIndex: map[int64]*partialCall{}}
	}
	limited := &io.LimitedReader{R: body, N: maxStreamBytes}
	err := c.read(d, bufio.NewReader(limited))
	d.end()
	// An error in place of a reply costs nothing, but a broken stream may have been paid for.
	c.Accepted = c.failure == nil || c.held > 0 || c.Usage != message.Usage{}
	switch {
	case c.failure != nil:
	case c.held > MaxReplyBytes, limited.N == 0, errors.Is(err, bufio.ErrTooLong):
		c.failure = permanent(fault.ProviderError, fmt.Sprintf("the reply is larger than the limit of %d MiB", MaxReplyBytes>>20))
	case errors.Is(err, errGarbled):
		c.failure = transient(fault.NetError, err.Error())
	case c.Stop == "" && err != nil:
		c.failure = transient(fault.NetError, "the reply broke off: "+err.Error())
	case c.Stop == "" && c.closed:
		c.failure = transient(fault.ProviderUnavailable, "the server closed the stream with no finish reason and no usage, so the reply may not be whole")
	case c.Stop == "":
		c.failure = transient(fault.NetError, "the stream ended before the reply did")
	}
	c.Message = message.Message{Role: message.Assistant, Text: c.text.String(), Thinking: c.thinking.String()}
	switch {
	case c.failure != nil:
		c.Stop = ""
	case c.refused:
		c.Stop = message.Refused
	case c.Stop == message.Complete:
		c.Message.Calls, c.Message.Native = d.complete()
		fillInCalls(c.Message.Calls)
	}
	return c.Reply, c.failure
}

var errGarbled = errors.New("the reply is cut short or is not JSON")

func (c *collector) read(d decoder, body *bufio.Reader) error {
	first, err := firstByte(body)
	switch {
	case err != nil:
		return err
	case first == '<':
		c.failure = permanent(fault.ProviderError, "the answer is a web page")
		c.failure.Fault.Next = "check the provider's URL"
		return nil
	case first == '{', first == '[':
		return c.readWhole(d, body)
	}
	// The added blank line completes a last event that has no blank line after it.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	for !c.ended && c.failure == nil && c.held <= MaxReplyBytes && events.Next() {
		name, data := events.Event().Type, bytes.TrimSpace(events.Event().Data)
		event := gjson.ParseBytes(data)
		switch {
		case string(data) == "[DONE]":
			c.closed = true
			return nil
		case len(data) == 0, isKeepalive(name):
		case !json.Valid(data):
			if name != "error" {
				return errGarbled
			}
			c.failure = classify(0, gjson.Result{Type: gjson.String, Str: string(data)})
		case !isKeepalive(event.Get("type").Str):
			d.event(event)
			c.checkError(event, name)
		}
	}
	return events.Err()
}

func (c *collector) readWhole(d decoder, body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, MaxReplyBytes+1))
	switch {
	case err != nil:
		return err
	case len(data) > MaxReplyBytes:
		return bufio.ErrTooLong
	case !json.Valid(data):
		return errGarbled
	}
	reply := gjson.ParseBytes(data)
	if reply.IsArray() {
		reply = reply.Get("0")
	}
	d.whole(reply)
	c.checkError(reply, reply.Get("object").Str)
	if c.failure == nil && c.Stop == "" {
		c.failure = permanent(fault.ProviderError, "the answer is not a model's reply: "+reply.Raw)
		c.failure.Fault.Next = "check the provider's URL and API"
	}
	return nil
}

// firstByte skips what may come before a body: white space that keeps a connection open, and a byte order mark.
func firstByte(body *bufio.Reader) (byte, error) {
	for {
		b, err := body.ReadByte()
		if err != nil {
			return 0, err
		}
		if strings.IndexByte(" \t\r\n\xef\xbb\xbf", b) < 0 {
			return b, body.UnreadByte()
		}
	}
}

func isKeepalive(name string) bool { return name == "ping" || name == "keepalive" }

func (c *collector) checkError(event gjson.Result, name string) {
	problem := event.Get("error")
	if name == "error" || event.Get("type").Str == "error" || problem.IsObject() || problem.Str != "" {
		c.failure = classify(0, event)
	}
}

// keep adds text to a part of the reply, and counts it towards MaxReplyBytes.
func (c *collector) keep(part *strings.Builder, text string) {
	c.held += len(text)
	part.WriteString(text)
}

func (c *collector) end() {}

func (c *collector) say(text string) {
	if c.apart && text != "" {
		if c.apart = false; c.text.Len() > 0 {
			text = paragraph + text
		}
	}
	c.stream(&c.text, message.MessageDelta, text)
}

func (c *collector) think(text string) { c.stream(&c.thinking, message.ThinkingDelta, text) }

func (c *collector) stream(part *strings.Builder, kind message.DeltaKind, text string) {
	if c.held += len(text); text == "" || c.held > MaxReplyBytes {
		return
	}
	part.WriteString(text)
	if c.delta != nil {
		c.delta(message.Delta{Kind: kind, Text: text})
	}
}

// stop records the provider's reason for the end of a reply. A reply with an unknown reason does not count as complete.
func (c *collector) stop(reason string) {
	switch strings.ToLower(reason) {
	case "":
	case "tool_use", "tool_calls", "function_call":
		c.stoppedForCalls = true
		fallthrough
	case "end_turn", "stop_sequence", "stop", "eos", "eos_token", "completed":
		if c.Stop == "" {
			c.Stop = message.Complete
		}
	case "refusal", "content_filter", "safety", "recitation", "prohibited_content", "blocklist", "sensitive",
		"spii", "guardrail_intervened", "content_filtered":
		c.Stop, c.refused = message.Refused, true
	case "error", "failed", "abort", "insufficient_system_resource", "network_error", "malformed_function_call":
		c.failure = transient(fault.ProviderUnavailable, "the reply ended with "+reason)
	default:
		c.Stop = message.Truncated
	}
}

// fillInCalls gives a new id to each call whose id is missing or repeats an earlier call's. It gives {} to each call with no
// arguments.
func fillInCalls(calls []message.Call) {
	seen := make(map[string]bool, len(calls))
	for i := range calls {
		call := &calls[i]
		if call.ID == "" || seen[call.ID] {
			call.ID = rand.Text()[:mistralCallID]
		}
		seen[call.ID] = true
		if isBlank(call.Args) {
			call.Args = "{}"
		}
	}
}
