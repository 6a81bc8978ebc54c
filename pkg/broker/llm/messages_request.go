package llm

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// defaultMaxTokens is the output limit when the caller gives none, since the API requires one.
const defaultMaxTokens = 8192

// messagesFormat writes Anthropic Messages.
type messagesFormat struct{ dialect }

func (messagesFormat) path() string { return "/messages" }

func (f messagesFormat) begin(d *draft, c *Context) {
	d.raw(`{"stream":true`).field("model", c.route.ID)
	d.tools(c.prompt.Tools, "{", "input_schema", "}")
	if !isBlank(c.prompt.System) {
		// A breakpoint of its own lets other conversations, and this one after compaction, share the prompt.
		d.raw(`,"system":[{"type":"text"`).field("text", c.prompt.System).raw(f.breakpoint(), "}]")
	}
	d.raw(`,"messages":[`)
}

func (f messagesFormat) end(d *draft, c *Context, request Request) {
	d.limit("max_tokens", cmp.Or(request.MaxOutput, c.route.Price.MaxOutput, defaultMaxTokens))
	if request.Aside != "" && len(c.prompt.Tools) > 0 && f.sends("tool_choice") {
		// Messages are cached by tool_choice, so no later request could read what this one wrote.
		d.raw(`,"tool_choice":{"type":"none"}`)
	} else {
		d.raw(f.breakpoint())
	}
}

func (f messagesFormat) add(d *draft, m *message.Message, _ bool) {
	if m.Role == message.Assistant {
		f.assistant(d, m)
		return
	}
	text, media := f.content(m)
	f.block(d, message.User)
	if m.Role == message.ToolRole {
		d.raw(`{"type":"tool_result"`).field("tool_use_id", m.CallID)
		if m.Failed {
			d.raw(`,"is_error":true`)
		}
		d.raw(`,"content":[`)
		defer d.raw("]}")
	}
	d.raw(`{"type":"text"`).field("text", text).raw("}")
	for _, file := range media {
		kind := "image"
		if file.MIME == message.PDF {
			kind = "document"
		}
		d.raw(`,{"type":"`, kind, `","source":{"type":"base64"`).field("media_type", file.MIME)
		d.raw(`,"data":`).base64("", file.Data).raw("}}")
	}
}

// block starts a content block, in the open message if that has the same role.
func (messagesFormat) block(d *draft, role message.Role) *draft {
	if d.role == role {
		return d.raw(",")
	}
	d.entry(role).raw(`{"role":"`, string(role), `","content":[`)
	d.closer = "]}"
	return d
}

func (f messagesFormat) assistant(d *draft, m *message.Message) {
	if isBlank(m.Text) && len(m.Calls) == 0 {
		return
	}
	if blocks := nativeOf(m, "content").Array(); replayable(blocks, "tool_use", m) {
		calls := m.Calls
		for _, block := range blocks {
			if block.Get("type").Str == "tool_use" {
				block.Raw = withCall(block, "id", calls[0])
				calls = calls[1:]
			}
			f.block(d, message.Assistant).raw(block.Raw)
		}
		return
	}
	if !isBlank(m.Text) {
		f.block(d, message.Assistant).raw(`{"type":"text"`).field("text", m.Text).raw("}")
	}
	for _, call := range m.Calls {
		f.block(d, message.Assistant).raw(`{"type":"tool_use"`).field("id", call.ID).field("name", call.Name)
		d.raw(`,"input":`, call.Args, "}")
	}
}

// replayable reports whether a native reply can be sent back as it is. It must contain exactly the calls that are going to be
// answered.
func replayable(items []gjson.Result, callType string, m *message.Message) bool {
	calls := 0
	for _, item := range items {
		if item.Get("type").Str == callType {
			calls++
		}
	}
	return len(items) > 0 && calls == len(m.Calls)
}

// withCall gives a native call the id and the name that it is sent under. Nearly always it has them already.
func withCall(item gjson.Result, idField string, call message.Call) string {
	return withString(withString(item.Raw, idField, call.ID), "name", call.Name)
}
