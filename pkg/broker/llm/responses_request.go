package llm

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// responsesFormat writes OpenAI Responses.
type responsesFormat struct{ dialect }

func (responsesFormat) path() string { return "/responses" }

func (f responsesFormat) begin(d *draft, c *Context) {
	d.raw(`{"stream":true`)
	if f.sends("store") {
		d.raw(`,"store":false`)
	}
	d.field("model", c.route.ID)
	if c.prompt.CacheKey != "" && f.sends("prompt_cache_key") {
		d.field("prompt_cache_key", c.prompt.CacheKey)
	}
	function := `{"type":"function",`
	if f.sends("strict") {
		function += `"strict":false,`
	}
	d.tools(c.prompt.Tools, function, "parameters", "}")
	if !isBlank(c.prompt.System) {
		d.field("instructions", c.prompt.System)
	}
	d.raw(`,"input":[`)
}

func (f responsesFormat) end(d *draft, c *Context, request Request) {
	d.limit("max_output_tokens", request.MaxOutput)
	if request.Aside != "" && len(c.prompt.Tools) > 0 && f.sends("tool_choice") {
		d.raw(`,"tool_choice":"none"`)
	}
}

func (f responsesFormat) add(d *draft, m *message.Message, _ bool) {
	if m.Role == message.Assistant {
		f.assistant(d, m)
		return
	}
	text, media := f.content(m)
	if m.Role == message.ToolRole {
		d.entry(m.Role).raw(`{"type":"function_call_output"`).field("call_id", m.CallID).raw(`,"output":`)
		if len(media) == 0 {
			d.quote(text).raw("}")
			return
		}
	} else {
		d.entry(message.User).raw(`{"type":"message","role":"user","content":`)
	}
	d.raw(`[{"type":"input_text"`).field("text", text).raw("}")
	for _, file := range media {
		if file.MIME == message.PDF {
			d.raw(`,{"type":"input_file"`).field("filename", fileName(file)).raw(`,"file_data":`)
		} else {
			d.raw(`,{"type":"input_image","detail":"auto","image_url":`)
		}
		d.dataURL(file).raw("}")
	}
	d.raw("]}")
}

func (responsesFormat) assistant(d *draft, m *message.Message) {
	if isBlank(m.Text) && len(m.Calls) == 0 {
		return
	}
	items := nativeOf(m, "output").Array()
	if replayable(items, "function_call", m) && !slices.ContainsFunc(items, isStoredReasoning) {
		calls := m.Calls
		for _, item := range items {
			if item.Get("type").Str == "function_call" {
				item.Raw = withString(withCall(item, "call_id", calls[0]), "arguments", calls[0].Args)
				calls = calls[1:]
			}
			d.entry(message.Assistant).raw(item.Raw)
		}
		return
	}
	// These entries carry no item ids. For each id, the API would require the reasoning item that went with it.
	if !isBlank(m.Text) {
		d.entry(message.Assistant).raw(`{"type":"message","role":"assistant"`).field("content", m.Text).raw("}")
	}
	for _, call := range m.Calls {
		d.entry(message.Assistant).raw(`{"type":"function_call"`).field("call_id", call.ID)
		d.field("name", call.Name).field("arguments", call.Args).raw("}")
	}
}

// isStoredReasoning finds an item that is only a reference to something that we asked not to be stored.
func isStoredReasoning(item gjson.Result) bool {
	return item.Get("type").Str == "reasoning" && item.Get("encrypted_content").Str == "" && !item.Get("content.0").Exists()
}
