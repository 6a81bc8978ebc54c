package llm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// messagesDecoder reads Anthropic Messages.
type messagesDecoder struct {
	*collector
	blocks map[int64]*block
	// counts holds the last value of each usage field, since they are cumulative.
	counts     map[string]gjson.Result
	stopReason string
}

// block is a content block: how it started, and what has streamed into it.
type block struct {
	start           gjson.Result
	body, signature strings.Builder
}

func (d *messagesDecoder) event(event gjson.Result) {
	switch event.Get("type").Str {
	case "message_start":
		d.count(event.Get("message.usage"))
	case "content_block_start":
		d.start(event.Get("index").Int(), event.Get("content_block"))
	case "content_block_delta":
		if b := d.blocks[event.Get("index").Int()]; b != nil {
			d.extend(b, event.Get("delta"))
		}
	case "message_delta":
		d.stopReason = cmp.Or(event.Get("delta.stop_reason").Str, d.stopReason)
		d.count(event.Get("usage"))
		d.UsageFinal = d.stopReason != "" && event.Get("usage.output_tokens").Exists() && d.Usage.Prompt() > 0
	case "message_stop":
		d.stop(d.stopReason)
		d.ended = true
	}
}

func (d *messagesDecoder) whole(body gjson.Result) {
	for i, content := range body.Get("content").Array() {
		d.start(int64(i), content)
	}
	d.count(body.Get("usage"))
	d.UsageFinal = d.Usage.Prompt() > 0
	d.stop(body.Get("stop_reason").Str)
}

func (d *messagesDecoder) start(index int64, content gjson.Result) {
	if content.IsObject() {
		// A gjson.Result shares its event's memory. The copy lets the event be freed.
		b := &block{start: gjson.Parse(strings.Clone(content.Raw))}
		d.blocks[index] = b
		d.held += len(content.Raw) + entryBytes
		// Adjacent text blocks are one passage that was split at its citations.
		d.apart = d.apart || content.Get("type").Str != "text"
		d.extend(b, content)
	}
}

func (d *messagesDecoder) extend(b *block, delta gjson.Result) {
	for name, value := range delta.ForEach {
		switch name.Str {
		case "text":
			d.say(value.Str)
			b.body.WriteString(value.Str)
		case "thinking":
			d.think(value.Str)
			b.body.WriteString(value.Str)
		case "partial_json", "content":
			d.keep(&b.body, value.Str)
			d.ArgTokens += message.Tokens(value.Str)
		case "signature":
			d.keep(&b.signature, value.Str)
		}
	}
}

func (d *messagesDecoder) count(usage gjson.Result) {
	if d.counts == nil {
		d.counts = map[string]gjson.Result{}
	}
	for _, name := range []string{
		"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation",
		"output_tokens", "output_tokens_details", "iterations",
	} {
		if value := usage.Get(name); value.Type != gjson.Null {
			d.counts[name] = value
		}
	}
	var merged draft
	merged.raw(`{"type":"message"`)
	for name, value := range d.counts {
		merged.raw(`,"`, name, `":`, value.Raw)
	}
	d.Usage = messagesUsage(gjson.ParseBytes(merged.raw("}").bytes))
	// The top level counts only the iterations that wrote the message, and not, say, a compaction.
	for _, iteration := range d.counts["iterations"].Array() {
		if iteration.Get("type").Str != "message" {
			d.Usage = d.Usage.Plus(messagesUsage(iteration))
		}
	}
	d.Billed = cmp.Or(billed(usage), d.Billed)
}

func messagesUsage(usage gjson.Result) message.Usage {
	counted := disjoint(0, 0, 0, tokens(usage, "output_tokens"), tokens(usage, "output_tokens_details.thinking_tokens"))
	counted.Input = tokens(usage, "input_tokens")
	counted.CacheRead = tokens(usage, "cache_read_input_tokens")
	written := tokens(usage, "cache_creation_input_tokens")
	counted.CacheWrite1h = min(written, tokens(usage, "cache_creation.ephemeral_1h_input_tokens"))
	counted.CacheWrite = written - counted.CacheWrite1h
	return counted
}

func (d *messagesDecoder) complete() ([]message.Call, string) {
	var calls []message.Call
	var blocks []string
	for _, index := range slices.Sorted(maps.Keys(d.blocks)) {
		b := d.blocks[index]
		raw, body := b.start.Raw, b.body.String()
		switch b.start.Get("type").Str {
		case "text":
			if isBlank(body) {
				continue // The API sends these, but does not take them back.
			}
			raw = withString(raw, "text", body)
		case "thinking":
			raw = withString(withString(raw, "thinking", body), "signature", b.signature.String())
		case "compaction":
			raw = withString(raw, "content", body)
		case "tool_use":
			body = cmp.Or(body, b.start.Get("input").Raw)
			calls = append(calls, message.Call{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str, Args: body})
			raw = withRaw(raw, "input", objectOr(body, "{}"))
		default:
			if body != "" && b.start.Get("input").Exists() {
				raw = withRaw(raw, "input", objectOr(body, "{}"))
			}
		}
		blocks = append(blocks, raw)
	}
	return calls, `{"content":[` + strings.Join(blocks, ",") + "]}"
}
