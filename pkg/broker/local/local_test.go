package local

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const shown = `{"details": {}, "model_info": {"qwen3.context_length": 131072}`

func serve(t *testing.T, pages map[string]string, chat http.HandlerFunc) protocol.Route {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, found := pages[r.URL.Path]; found {
			_, _ = io.WriteString(w, page)
		} else if r.URL.Path == "/api/chat" {
			chat(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return protocol.Route{Model: "lab/m", Provider: "lab", ID: "m", API: protocol.Chat, URL: server.URL + "/v1"}
}

func TestEachServerIsAskedForItsWindow(t *testing.T) {
	for name, c := range map[string]struct {
		pages        map[string]string
		stated, want int64
	}{
		"Ollama's default":  {map[string]string{"/api/show": shown + "}", "/api/ps": `{"models": [{"name": "m:latest", "context_length": 4096}]}`}, 0, raisedWindow},
		"a loaded model":    {map[string]string{"/api/show": shown + "}", "/api/ps": `{"models": [{"name": "m:latest", "context_length": 65536}]}`}, 0, 65536},
		"a Modelfile":       {map[string]string{"/api/show": shown + `, "parameters": "top_k 9\nnum_ctx      16384"}`}, 0, 16384},
		"past its training": {map[string]string{"/api/show": shown + "}"}, 1e6, 131072},
		"llama.cpp":         {map[string]string{"/props": `{"default_generation_settings": {"n_ctx": 2048}}`}, 0, 2048},
		"vLLM":              {map[string]string{"/v1/models": `{"data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 9000}]}`}, 0, 9000},
		"the user's word":   {map[string]string{"/props": `{"default_generation_settings": {"n_ctx": 2048}}`}, 1000, 1000},
		"unknown":           {nil, 0, 0},
	} {
		route := serve(t, c.pages, nil)
		route.Price.Window = c.stated
		if got := For(route, http.DefaultTransport).Window(t.Context()); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestOllamaIsCalledInItsOwnForm(t *testing.T) {
	var last gjson.Result
	route := serve(t, map[string]string{"/api/show": shown + "}"}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if last = gjson.ParseBytes(body); last.Get("options.num_ctx").Int() > 10_000 {
			http.Error(w, `{"error": "model requires more system memory (9 GiB) than is available (7 GiB)"}`, http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, `{"message": {"thinking": "hm"}}
			{"message": {"tool_calls": [{"id": "c1", "function": {"name": "read", "arguments": {"path":"a"}}}]}}
			{"message": {}, "done": true, "done_reason": "stop", "prompt_eval_count": 70, "eval_count": 9}`)
	})
	server, talk := For(route, http.DefaultTransport), llm.NewContext(route, protocol.Prompt{Tools: []message.Tool{{Name: "read"}}})
	talk.Append(message.Message{Role: message.User, Text: "look", Media: []message.Media{{MIME: "image/png", Data: []byte("png")}}})
	for range 2 {
		reply, err := talk.Call(t.Context(), &http.Client{Transport: server}, llm.Request{MaxOutput: 99}, nil)
		if got := fmt.Sprint(reply.Message.Calls, reply.Usage.Input, reply.UsageFinal, err); got != `[{c1 read {"path":"a"}}] 70 true <nil>` {
			t.Fatal(got)
		}
		talk.Append(reply.Message, message.Message{Role: message.ToolRole, CallID: "c1", Text: "4"})
	}
	got := last.Get(`[truncate,shift,options,tools.0.function.name,messages.0.images,messages.1.thinking,messages.1.tool_calls.0.function.arguments,messages.2.tool_name]`).Raw
	if want := `[false,false,{"num_ctx":8192,"num_predict":99},"read",["cG5n"],"hm",{"path":"a"},"read"]`; got != want || server.Window(t.Context()) != 8192 {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
