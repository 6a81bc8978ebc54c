package local

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const maxRefusal = 64 << 10

type object = map[string]any

func encode(value object) string {
	text, _ := json.Marshal(value) // all of it was read from valid JSON
	return string(text)
}

// RoundTrip translates a Chat Completions request into Ollama's own API, and translates the reply back. Any other server gets the
// request unchanged.
func (s *Server) RoundTrip(request *http.Request) (*http.Response, error) {
	window, ollama := s.learn(request.Context())
	if !ollama {
		return s.via.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	target, badURL := url.Parse(s.root() + "/api/chat")
	if err = errors.Join(err, request.Body.Close(), badURL); err != nil {
		return nil, err
	}
	asked := gjson.ParseBytes(body)
	for {
		native := encode(nativeRequest(asked, window))
		post := request.Clone(request.Context())
		post.URL, post.Body, post.GetBody, post.ContentLength = target, io.NopCloser(strings.NewReader(native)), nil, int64(len(native))
		response, err := s.via.RoundTrip(post)
		if err != nil {
			return nil, err
		}
		if response.StatusCode == http.StatusOK {
			reply := &chatReply{Closer: response.Body, lines: json.NewDecoder(response.Body), streamed: asked.Get("stream").Bool()}
			if response.Body = reply; reply.streamed {
				response.Header.Set("Content-Type", "text/event-stream")
			}
			return response, nil
		}
		if !outOfMemory(response) || window <= ollamaDefault || s.route.Price.Window > 0 {
			return response, nil
		}
		window = max(window/2, ollamaDefault)
		s.mu.Lock()
		s.window = window
		s.mu.Unlock()
	}
}

// outOfMemory reports whether Ollama refused a request for lack of memory. The response's body can still be read afterwards.
func outOfMemory(response *http.Response) bool {
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(text))
	return response.StatusCode == http.StatusInternalServerError &&
		slices.ContainsFunc([]string{"memory", "allocate"}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// nativeRequest translates a request into Ollama's own API. It tells Ollama to refuse a prompt that does not fit the window, and
// to end a reply that fills the window.
func nativeRequest(asked gjson.Result, window int64) object {
	options := object{"num_ctx": window}
	native := object{"stream": false, "truncate": false, "shift": false, "options": options}
	for name, value := range asked.ForEach {
		raw := json.RawMessage(value.Raw)
		switch name.Str {
		case "model", "stream", "tools":
			native[name.Str] = raw
		case "messages":
			native["messages"] = nativeMessages(value)
		case "max_tokens", "max_completion_tokens":
			options["num_predict"] = raw
		case "temperature", "top_p", "seed", "frequency_penalty", "presence_penalty":
			options[name.Str] = raw
		case "stop":
			options["stop"] = json.RawMessage("[" + strings.Trim(value.Raw, "[]") + "]")
		case "reasoning_effort":
			if native["think"] = raw; value.Str == "none" {
				native["think"] = false
			}
		case "response_format":
			if value.Get("type").Str != "text" {
				native["format"] = json.RawMessage(cmp.Or(value.Get("json_schema.schema").Raw, `"json"`))
			}
		}
	}
	if asked.Get("tool_choice").Str == "none" {
		delete(native, "tools")
	}
	return native
}

func nativeMessages(messages gjson.Result) (all []object) {
	toolOf := map[string]string{}
	for _, m := range messages.Array() {
		var texts, images []string
		for _, part := range m.Get("content").Array() {
			if _, data, inline := strings.Cut(cmp.Or(part.Get("image_url.url").Str, part.Get("image_url").Str), ";base64,"); inline {
				images = append(images, data)
			} else {
				texts = append(texts, cmp.Or(part.Str, part.Get("text").Str))
			}
		}
		var calls []object
		for _, call := range m.Get("tool_calls").Array() {
			id, name, args := call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Str
			if !json.Valid([]byte(args)) {
				args = "{}"
			}
			toolOf[id], calls = name, append(calls, object{"id": id, "function": object{"name": name, "arguments": json.RawMessage(args)}})
		}
		answered := m.Get("tool_call_id").Str
		all = append(all, object{
			"role": strings.Replace(m.Get("role").Str, "developer", "system", 1), "content": strings.Join(texts, "\n\n"), "images": images,
			"thinking":   cmp.Or(m.Get("reasoning").Str, m.Get("reasoning_content").Str),
			"tool_calls": calls, "tool_call_id": answered, "tool_name": toolOf[answered],
		})
	}
	return all
}

// chatReply reads Ollama's lines of JSON as Chat Completions.
type chatReply struct {
	io.Closer
	lines    *json.Decoder
	streamed bool
	calls    int
	unread   bytes.Buffer
}

func (r *chatReply) Read(buffer []byte) (int, error) {
	if r.unread.Len() == 0 {
		var line json.RawMessage
		if err := r.lines.Decode(&line); err != nil {
			return 0, err
		}
		native := gjson.ParseBytes(line)
		switch text := encode(r.chunk(native)); {
		case !r.streamed:
			r.unread.WriteString(text)
		case native.Get("done").Bool():
			r.unread.WriteString("data: " + text + "\n\ndata: [DONE]\n\n")
		default:
			r.unread.WriteString("data: " + text + "\n\n")
		}
	}
	return r.unread.Read(buffer)
}

func (r *chatReply) chunk(native gjson.Result) object {
	if problem := native.Get("error"); problem.Exists() {
		return object{"error": object{"message": problem.String()}}
	}
	said := object{"role": "assistant", "content": native.Get("message.content").Str}
	if thinking := native.Get("message.thinking").Str; thinking != "" {
		said["reasoning"] = thinking
	}
	var calls []object
	for _, call := range native.Get("message.tool_calls").Array() {
		function := object{"name": call.Get("function.name").Str, "arguments": call.Get("function.arguments").Raw}
		calls = append(calls, object{"index": r.calls, "id": call.Get("id").Str, "type": "function", "function": function})
		said["tool_calls"] = calls
		r.calls++
	}
	choice := object{"index": 0, "message": said}
	chunk := object{"id": "ollama", "object": "chat.completion", "model": native.Get("model").Str}
	if r.streamed {
		choice, chunk["object"] = object{"index": 0, "delta": said}, "chat.completion.chunk"
	}
	if chunk["choices"] = []object{choice}; native.Get("done").Bool() {
		reason := cmp.Or(native.Get("done_reason").Str, "stop")
		if choice["finish_reason"] = reason; reason == "stop" && r.calls > 0 {
			choice["finish_reason"] = "tool_calls"
		}
		input, output := native.Get("prompt_eval_count").Int(), native.Get("eval_count").Int()
		chunk["usage"] = object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}
	}
	return chunk
}
