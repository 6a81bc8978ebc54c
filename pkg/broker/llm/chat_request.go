package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

const (
	closeText  = `"}`
	closeParts = `]}`
	// unsignedCall is Google's documented substitute for the signature of a call that Gemini did not write.
	unsignedCall = `,"extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

// chatFormat writes Chat Completions.
type chatFormat struct {
	dialect
	// resultMedia are the files in a round's tool results. They are sent after its last result, since only a user message can
	// contain files.
	resultMedia []message.Media
}

func (*chatFormat) path() string { return "/chat/completions" }

func (f *chatFormat) begin(d *draft, c *Context) {
	d.raw(`{"stream":true`).field("model", c.route.ID)
	if f.asksForUsage() {
		d.raw(`,"stream_options":{"include_usage":true}`)
	}
	if f.CacheKey && c.prompt.CacheKey != "" && f.sends("prompt_cache_key") {
		d.field("prompt_cache_key", c.prompt.CacheKey)
	}
	d.tools(c.prompt.Tools, `{"type":"function","function":{`, "parameters", "}}")
	d.raw(`,"messages":[`)
	if isBlank(c.prompt.System) {
		return
	}
	d.entry("system").raw(`{"role":"system","content":`)
	if f.cacheControl {
		d.raw(`[{"type":"text"`).field("text", c.prompt.System).raw(f.breakpoint(), "}]}")
	} else {
		d.quote(c.prompt.System).raw("}")
	}
}

func (f *chatFormat) end(d *draft, c *Context, request Request) {
	d.limit(f.chatCapName(), request.MaxOutput)
	if request.Aside != "" && len(c.prompt.Tools) > 0 && f.sends("tool_choice") {
		d.raw(`,"tool_choice":"none"`)
	} else if f.cacheControl {
		d.raw(f.breakpoint())
	}
}

func (f *chatFormat) add(d *draft, m *message.Message, lastResult bool) {
	if m.Role == message.Assistant {
		f.assistant(d, m)
		return
	}
	text, media := f.content(m)
	if m.Role != message.ToolRole {
		f.user(d, text, media)
		return
	}
	d.entry(m.Role).raw(`{"role":"tool"`).field("tool_call_id", m.CallID).field("content", text).raw("}")
	f.resultMedia = append(f.resultMedia, media...)
	if lastResult && len(f.resultMedia) > 0 {
		f.user(d, "(the files from the tool results above, in order)", f.resultMedia)
		f.resultMedia = nil
	}
}

// user adds a user message. It joins neighbouring ones, since many chat templates insist that roles alternate. Text alone is sent
// as a string, the one form that every server reads.
func (f *chatFormat) user(d *draft, text string, media []message.Media) {
	if f.MistralRules && d.role == message.ToolRole {
		d.entry(message.Assistant).raw(resultsReceived)
	}
	switch {
	case d.closer == closeParts:
		d.raw(`,{"type":"text"`).field("text", text).raw("}")
	case len(media) > 0:
		d.entry(message.User).raw(`{"role":"user","content":[{"type":"text"`).field("text", text).raw("}")
		d.closer = closeParts
	default:
		if d.closer == closeText {
			d.raw(`\n\n`)
		} else {
			d.entry(message.User).raw(`{"role":"user","content":"`)
			d.closer = closeText
		}
		quoted := gjson.AppendJSONString(nil, text)
		d.bytes = append(d.bytes, quoted[1:len(quoted)-1]...)
	}
	for _, file := range media {
		if file.MIME == message.PDF && !f.PDFsAsImages {
			d.raw(`,{"type":"file","file":{"filename":`).quote(fileName(file)).raw(`,"file_data":`)
		} else {
			d.raw(`,{"type":"image_url","image_url":{"url":`)
		}
		d.dataURL(file).raw("}}")
	}
}

func (f *chatFormat) assistant(d *draft, m *message.Message) {
	if isBlank(m.Text) && len(m.Calls) == 0 {
		return
	}
	native := nativeOf(m, "message")
	nativeCalls := native.Get("tool_calls").Array()
	if len(nativeCalls) != len(m.Calls) {
		native, nativeCalls = gjson.Result{}, nil
	}
	d.entry(message.Assistant).raw(`{"role":"assistant"`)
	switch content := native.Get("content"); {
	case content.IsArray(), strings.Contains(content.Str, closeThink):
		d.raw(`,"content":`, content.Raw)
	case isBlank(m.Text):
		d.raw(`,"content":null`)
	default:
		d.field("content", m.Text)
	}
	d.others(native, append([]string{"role", "content", "tool_calls"}, f.refused...)...)
	if f.ReasoningContent && f.sends("reasoning_content") && !native.Get("reasoning_content").Exists() {
		d.field("reasoning_content", m.Thinking)
	}
	if len(m.Calls) > 0 {
		f.calls(d, m.Calls, nativeCalls)
	}
	d.raw("}")
}

func (f *chatFormat) calls(d *draft, calls []message.Call, natives []gjson.Result) {
	d.raw(`,"tool_calls":[`)
	for i, call := range calls {
		var native gjson.Result
		if natives != nil {
			native = natives[i]
		}
		d.comma(i).chatCall(call).others(native, "id", "type", "function")
		if f.ThoughtSignatures && i == 0 && !native.Get("extra_content").Exists() {
			d.raw(unsignedCall)
		}
		d.raw("}")
	}
	d.raw("]")
}

// chatCall writes a tool call, and leaves it open for a provider's own members.
func (d *draft) chatCall(call message.Call) *draft {
	d.raw(`{"type":"function"`).field("id", call.ID)
	return d.raw(`,"function":{"name":`).quote(call.Name).field("arguments", call.Args).raw("}")
}

// others copies an object's members, except the null ones and those named.
func (d *draft) others(object gjson.Result, except ...string) {
	if object.IsObject() {
		for name, value := range object.ForEach {
			if value.Type != gjson.Null && !slices.Contains(except, name.Str) {
				d.raw(",", name.Raw, ":", value.Raw)
			}
		}
	}
}

// resultsReceived goes between a tool's message and a user's, since Mistral refuses one directly after the other.
const resultsReceived = `{"role":"assistant","content":"(results received)"}`
