package llm

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// chatDecoder reads Chat Completions, as its many servers write it.
type chatDecoder struct {
	*collector
	tag thinkTag
	// tagged is the content as it was received, if it began with a reasoning tag.
	tagged  strings.Builder
	calls   []*partialCall
	byIndex map[int64]*partialCall
	// thinkingField is the JSON member in which reasoning arrived. The reasoning is sent back in the same member.
	thinkingField string
	details       []*detail
	extraContent  string
	usage         gjson.Result
	// thought is set by Gemini on a piece of content that summarises its reasoning. inThought stays true until the tag that ends
	// the summary.
	thought, inThought bool
	// thinkingApart is set by a gateway that passes on Google's counts, where the output excludes reasoning.
	thinkingApart bool
}

type partialCall struct {
	id, name string
	args     strings.Builder
	// extra holds the provider's own members, such as Gemini's signature, each after a comma.
	extra string
}

// detail is one of OpenRouter's reasoning_details. Its text comes in pieces, and its signature last.
type detail struct {
	first     gjson.Result
	text      strings.Builder
	signature string
}

func (d *chatDecoder) whole(body gjson.Result) { d.read(body, "message") }

func (d *chatDecoder) event(event gjson.Result) { d.read(event, "delta") }

func (d *chatDecoder) read(chunk gjson.Result, member string) {
	choice := chunk.Get("choices.0")
	said := choice.Get(member)
	d.thought = said.Get("extra_content.google.thought").Bool()
	for name, value := range said.ForEach {
		if value.Type != gjson.Null {
			d.member(name.Str, value, member == "message")
		}
	}
	d.stop(choice.Get("finish_reason").Str)
	d.checkError(choice, "")
	for _, usage := range []gjson.Result{chunk.Get("x_groq.usage"), choice.Get("usage"), chunk.Get("usage")} {
		if tokens(usage, "prompt_tokens", "completion_tokens") > 0 {
			d.usage = usage
		}
	}
	if d.usage.Exists() {
		d.count()
	}
}

func (d *chatDecoder) end() {
	d.part("", true)
	if d.Stop == "" && d.closed && (d.usage.Exists() || d.looksWhole()) { // some gateways send no finish_reason
		d.Stop, d.unsaidStop = message.Complete, true
		d.count()
	}
}

// looksWhole guesses from its content whether a reply is complete. A call with no arguments at all may have been cut off before
// them.
func (d *chatDecoder) looksWhole() bool {
	for _, call := range d.calls {
		if objectOr(call.args.String(), "") == "" {
			return false
		}
	}
	return len(d.calls) > 0 || d.text.Len() > 0
}

func (d *chatDecoder) member(name string, value gjson.Result, whole bool) {
	switch name {
	case "content":
		d.content(value)
	case "refusal":
		d.refused = d.refused || value.Str != ""
		d.say(value.Str)
	case "reasoning_content", "reasoning":
		// Some servers send the same text under both names.
		if value.Str != "" && cmp.Or(d.thinkingField, name) == name {
			d.thinkingField = name
			d.think(value.Str)
		}
	case "reasoning_details":
		for _, piece := range value.Array() {
			d.detail(piece)
		}
	case "tool_calls":
		for _, fragment := range value.Array() {
			d.fragment(fragment, whole)
		}
	case "extra_content":
		if !d.thought { // if that flag were sent back, the answer would count as reasoning
			d.extraContent = value.Raw
		}
		d.held += len(value.Raw)
	case "provider_metadata":
		d.thinkingApart = d.thinkingApart || value.Get("*.usageMetadata.thoughtsTokenCount").Exists()
	}
}

// content reads a reply's content. That is a string or, from Mistral, a list of text and thinking.
func (d *chatDecoder) content(value gjson.Result) {
	if d.thought || d.inThought {
		summary, rest, closed := strings.Cut(strings.TrimPrefix(value.Str, "<thought>"), "</thought>")
		if d.inThought = !closed && (d.thought || value.Str == ""); d.thought || closed {
			d.think(summary)
			value.Str = rest
		}
	}
	if !value.IsArray() {
		d.part(value.Str, false)
		return
	}
	for _, part := range value.Array() {
		d.say(part.Get("text").Str)
		for _, thought := range part.Get("thinking").Array() {
			d.thinkingField = "content"
			d.think(cmp.Or(thought.Str, thought.Get("text").Str))
		}
	}
}

// part passes a piece of content on, as reasoning or as the answer.
func (d *chatDecoder) part(piece string, last bool) {
	if d.tag.place == beforeTag {
		piece, d.tag.pending = d.tag.pending+piece, ""
	}
	thought, answer := d.tag.split(piece, last)
	if d.tag.place > untagged {
		d.keep(&d.tagged, piece)
	}
	d.think(thought)
	d.say(answer)
}

func (d *chatDecoder) detail(piece gjson.Result) {
	if !piece.IsObject() {
		return
	}
	if n := len(d.details); n == 0 || !d.details[n-1].continuedBy(piece) {
		d.details = append(d.details, &detail{first: gjson.Parse(strings.Clone(piece.Raw))})
		d.held += len(piece.Raw) + entryBytes
	}
	last := d.details[len(d.details)-1]
	if field := last.textField(); field != "" {
		d.keep(&last.text, piece.Get(field).Str)
	}
	last.signature = cmp.Or(piece.Get("signature").Str, last.signature)
}

func (t *detail) textField() string {
	kind := strings.TrimPrefix(t.first.Get("type").Str, "reasoning.")
	if kind == "text" || kind == "summary" {
		return kind
	}
	return ""
}

func (t *detail) continuedBy(piece gjson.Result) bool {
	same := func(name string) bool { return t.first.Get(name).Raw == piece.Get(name).Raw }
	field := t.textField()
	return field != "" && same("type") && same("index") && (t.signature == "" || piece.Get(field).Str == "")
}

func (t *detail) json() string {
	if t.textField() == "" {
		return t.first.Raw
	}
	return withString(withString(t.first.Raw, t.textField(), t.text.String()), "signature", t.signature)
}

// fragment joins the pieces of calls by index. Where servers omit or reuse the index, a new id opens a call.
func (d *chatDecoder) fragment(fragment gjson.Result, whole bool) {
	id, name, index := fragment.Get("id").Str, fragment.Get("function.name").Str, fragment.Get("index")
	args := fragment.Get("function.arguments").String()
	call := d.continued(index, id, name, args)
	if call == nil || whole {
		call = &partialCall{}
		d.calls = append(d.calls, call)
		d.held += entryBytes
	}
	if index.Type == gjson.Number {
		d.byIndex[index.Int()] = call
	}
	d.keep(&call.args, args)
	d.ArgTokens += message.Tokens(args)
	d.held -= len(call.id) + len(call.name) + len(call.extra)
	var extra draft
	extra.others(fragment, "index", "id", "type", "function")
	call.id, call.name = cmp.Or(call.id, strings.Clone(id)), cmp.Or(call.name, strings.Clone(name))
	call.extra = cmp.Or(string(extra.bytes), call.extra)
	d.held += len(call.id) + len(call.name) + len(call.extra)
}

// continued finds the call that a fragment belongs to, or nil if it opens one.
func (d *chatDecoder) continued(index gjson.Result, id, name, args string) *partialCall {
	var call *partialCall
	if index.Type == gjson.Number {
		call = d.byIndex[index.Int()]
	} else if len(d.calls) > 0 {
		call = d.calls[len(d.calls)-1]
	}
	if call == nil || name == "" || call.name == "" {
		return call
	}
	if name != call.name || id != "" && call.id != "" && id != call.id {
		return nil
	}
	// Some servers repeat the name with every piece of a call. Others send a second call with nothing but the name to mark its
	// start.
	sofar := call.args.String()
	opens := strings.HasPrefix(args, "{") || args == "" && id == "" && index.Type != gjson.Number
	if opens && strings.HasSuffix(strings.TrimSpace(sofar), "}") && objectOr(sofar, "") != "" {
		return nil
	}
	return call
}

func (d *chatDecoder) count() {
	input, output := tokens(d.usage, "prompt_tokens"), tokens(d.usage, "completion_tokens")
	thinking := tokens(d.usage, "completion_tokens_details.reasoning_tokens", "reasoning_tokens")
	switch uncounted := tokens(d.usage, "total_tokens") - input - output; {
	case uncounted > 0: // xAI and Gemini count reasoning in the total alone.
		output, thinking = output+uncounted, max(thinking, uncounted)
	case d.thinkingApart, thinking > output && d.Stop == message.Complete:
		output += thinking
	}
	cacheRead := tokens(d.usage, "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens")
	d.Usage = disjoint(input, cacheRead, tokens(d.usage, "prompt_tokens_details.cache_write_tokens"), output, thinking)
	d.UsageFinal = d.Stop != "" && input > 0 && (output > 0 || d.held == 0)
	d.Billed = billed(d.usage)
}

func (d *chatDecoder) complete() ([]message.Call, string) {
	var native draft
	native.raw(`{"message":{"role":"assistant"`)
	d.writeContent(&native)
	if d.extraContent != "" {
		native.raw(`,"extra_content":`, d.extraContent)
	}
	var calls []message.Call
	native.raw(`,"tool_calls":[`)
	for i, call := range d.calls {
		calls = append(calls, message.Call{ID: call.id, Name: call.name, Args: call.args.String()})
		native.comma(i).chatCall(calls[i]).raw(call.extra, "}")
	}
	return calls, string(native.raw("]}}").bytes)
}

func (d *chatDecoder) writeContent(native *draft) {
	text, thinking := d.text.String(), d.thinking.String()
	if d.thinkingField == "content" {
		native.raw(`,"content":[{"type":"thinking","thinking":[{"type":"text"`).field("text", thinking).raw("}]}")
		if text != "" {
			native.raw(`,{"type":"text"`).field("text", text).raw("}")
		}
		native.raw("]")
		return
	}
	native.field("content", cmp.Or(d.tagged.String(), text))
	if len(d.details) > 0 {
		native.raw(`,"reasoning_details":[`)
		for i, detail := range d.details {
			native.comma(i).raw(detail.json())
		}
		native.raw("]")
	}
	if d.thinkingField == "reasoning_content" || d.thinkingField != "" && len(d.details) == 0 {
		native.field(d.thinkingField, thinking)
	}
}
