package mockprovider

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// Request is what a client sent, in the same form for every API.
type Request struct {
	// Number counts the requests that came before this one.
	Number int          `json:"number"`
	API    protocol.API `json:"api"`
	Model  string       `json:"model"`
	// Ordinal counts the replies in the history.
	Ordinal   int   `json:"ordinal"`
	MaxOutput int64 `json:"maxOutput,omitempty"`
	// NoCalls is a tool_choice of none.
	NoCalls bool `json:"noCalls,omitempty"`
	// Rejected says why the request never reached Server.Reply.
	Rejected string         `json:"rejected,omitempty"`
	System   string         `json:"system"`
	Tools    []message.Tool `json:"tools,omitempty"`
	// Messages hold a reply's signature, if it came back with one, in Native.
	Messages []message.Message `json:"messages"`

	// Controls are the members that say how to reason, sample and answer, as they came.
	Controls map[string]json.RawMessage `json:"controls,omitempty"`

	Key    string      `json:"-"`
	Header http.Header `json:"-"`
	Body   string      `json:"-"`
}

// Last is the last message, or the zero one.
func (r *Request) Last() message.Message {
	if len(r.Messages) == 0 {
		return message.Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

func parse(api protocol.API, header http.Header, body []byte) *Request {
	r := &Request{API: api, Header: header, Body: string(body), Controls: map[string]json.RawMessage{}}
	r.Key = cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
	for name, value := range gjson.Parse(r.Body).ForEach {
		switch name.Str {
		case "model":
			r.Model = value.Str
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			r.MaxOutput = value.Int()
		case "temperature", "thinking", "reasoning", "reasoning_effort", "output_config", "text", "response_format":
			r.Controls[name.Str] = json.RawMessage(value.Raw)
		case "tool_choice":
			r.NoCalls = value.Str == "none" || value.Get("type").Str == "none"
		case "system", "instructions":
			r.add(message.Message{Role: "system"}, value)
		case "tools":
			r.addTools(value)
		case "messages", "input":
			for _, entry := range value.Array() {
				r.addEntry(entry)
			}
		}
	}
	return r
}

func (r *Request) addTools(tools gjson.Result) {
	for _, tool := range tools.Array() {
		if function := tool.Get("function"); function.Exists() {
			tool = function
		}
		r.Tools = append(r.Tools, message.Tool{
			Name: cmp.Or(tool.Get("name").Str, tool.Get("type").Str), Description: tool.Get("description").Str,
			Schema: cmp.Or(tool.Get("parameters").Raw, tool.Get("input_schema").Raw),
		})
	}
}

// addEntry reads a message or a Responses item. The APIs' names do not clash, so one reader serves.
func (r *Request) addEntry(entry gjson.Result) {
	if entry.Type == gjson.String {
		r.add(message.Message{Role: message.User}, entry)
		return
	}
	fields := entry.Map()
	m := message.Message{Role: message.Assistant}
	switch fields["type"].Str {
	case "function_call":
		m.Calls = []message.Call{{ID: fields["call_id"].Str, Name: fields["name"].Str, Args: fields["arguments"].Str}}
	case "function_call_output":
		r.add(message.Message{Role: message.ToolRole, CallID: fields["call_id"].Str}, fields["output"])
		return
	case "reasoning":
		m.Thinking, m.Native = fields["summary"].Get("0.text").Str, fields["encrypted_content"].Str
	case "", "message":
		m.Role, m.CallID = message.Role(fields["role"].Str), fields["tool_call_id"].Str
		detail := fields["reasoning_details"].Get("0")
		m.Thinking, m.Native = cmp.Or(fields["reasoning_content"].Str, detail.Get("text").Str), detail.Get("signature").Str
		for _, call := range fields["tool_calls"].Array() {
			m.Calls = append(m.Calls, message.Call{ID: call.Get("id").Str, Name: call.Get("function.name").Str, Args: call.Get("function.arguments").Str})
		}
	default:
		return
	}
	r.add(m, fields["content"])
}

func (r *Request) add(m message.Message, content gjson.Result) {
	var texts []string
	results := false
	for _, part := range content.Array() {
		if part.Type == gjson.String {
			texts = append(texts, part.Str)
			continue
		}
		switch fields := part.Map(); fields["type"].Str {
		case "text", "input_text", "output_text":
			texts = append(texts, fields["text"].Str)
		case "thinking":
			m.Thinking, m.Native = fields["thinking"].Str, fields["signature"].Str
		case "tool_use":
			m.Calls = append(m.Calls, message.Call{ID: fields["id"].Str, Name: fields["name"].Str, Args: fields["input"].Raw})
		case "tool_result":
			if len(texts) > 0 {
				r.push(message.Message{Role: m.Role, Text: strings.Join(texts, "\n\n")})
			}
			texts, results = nil, true
			r.add(message.Message{Role: message.ToolRole, CallID: fields["tool_use_id"].Str, Failed: fields["is_error"].Bool()}, fields["content"])
		case "image", "document", "image_url", "input_image", "file", "input_file":
			m.Media = append(m.Media, mediaOf(part))
		}
	}
	m.Text = strings.Join(texts, "\n\n")
	if !results || len(texts)+len(m.Media) > 0 {
		r.push(m)
	}
}

func (r *Request) push(m message.Message) {
	switch {
	case m.Role == "system", m.Role == "developer":
		r.System += m.Text
	case m.Role == message.Assistant && r.Last().Role == message.Assistant:
		last := &r.Messages[len(r.Messages)-1]
		last.Text, last.Calls = last.Text+m.Text, append(last.Calls, m.Calls...)
	default:
		r.Messages = append(r.Messages, m)
		if m.Role == message.Assistant {
			r.Ordinal++
		}
	}
}

func mediaOf(part gjson.Result) message.Media {
	mime, data := part.Get("source.media_type").Str, part.Get("source.data").Str
	for _, path := range []string{"image_url", "image_url.url", "file_data", "file.file_data"} {
		if url, ok := strings.CutPrefix(part.Get(path).Str, "data:"); ok {
			mime, data, _ = strings.Cut(url, ";base64,")
		}
	}
	decoded, err := base64.StdEncoding.DecodeString(data)
	if err != nil {
		return message.Media{}
	}
	return message.Media{MIME: mime, Data: decoded}
}
