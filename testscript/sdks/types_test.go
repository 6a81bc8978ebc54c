package sdks

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/config/catalogue"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

// extensions are the members that a provider documents beyond the types of the SDK that it recommends.
var extensions = map[string][]string{
	"openrouter": {".cache_control is unknown", ".messages.#.content.#.cache_control is unknown", ".reasoning is unknown"},
	"gemini":     {".messages.#.tool_calls.#.extra_content is unknown"},
	"deepseek":   {".messages.#.reasoning_content is unknown", ".thinking is unknown"},
	"groq":       {".stream_options is unknown"},
}

func TestEachPresetsRequestsHaveTheTypesOfItsSDK(t *testing.T) {
	sdk := startSDKs(t)
	if found := sdk(t, object{"sdk": "messages", "body": object{"model": 1, "stream": true, "messages": []any{}, "odd": 1}}); !slices.Equal(found,
		[]string{".max_tokens is missing", ".model is wrong", ".odd is unknown"}) {
		t.Fatalf("the check itself is blind: %q", found)
	}
	mock := &mockprovider.Server{Reply: mockprovider.Sequence(mockprovider.Reply{Text: "ok"})}
	server := httptest.NewServer(mock)
	defer server.Close()
	media := []message.Media{{Name: "a.png", MIME: "image/png", Data: []byte("pixels")}, {Name: "a.pdf", MIME: message.PDF, Data: []byte("%PDF-")}}
	history := []message.Message{
		{Role: message.User, Text: "look", Media: media},
		{Role: message.Assistant, Model: "other/m", Text: "reading", Calls: []message.Call{{ID: "call1", Name: "read", Args: `{"path":"a"}`}}},
		{Role: message.ToolRole, CallID: "call1", Text: "done", Media: media, Failed: true},
	}
	tools := []message.Tool{{Name: "read", Description: "Read.", Schema: `{"type":"object","properties":{"path":{"type":"string"}}}`}}
	const schema = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`

	for _, p := range preset.All {
		t.Run(p.Name, func(t *testing.T) {
			id := cmp.Or(p.Model, "m")
			route := protocol.Route{
				Model: p.Name + "/" + id, Provider: p.Name, ID: id, API: p.API, URL: server.URL,
				Price: catalogue.Lookup(p.Name, id, ""), Effort: "high", Temperature: new(0.5),
			}
			types := string(p.API)
			if p.Name == "groq" || p.Name == "cerebras" {
				types = p.Name
			}
			for _, offered := range [][]message.Tool{tools, nil} {
				conversation := llm.NewContext(route, protocol.Prompt{System: "Be brief.", Tools: offered, Schema: schema, CacheKey: "k"})
				conversation.Append(history...)
				ask(t, conversation, http.DefaultTransport)
				sent := mock.Requests()[len(mock.Requests())-1].Body
				for _, fault := range sdk(t, object{"sdk": types, "body": json.RawMessage(sent)}) {
					if !slices.Contains(extensions[p.Name], fault) {
						t.Errorf("%s, in %s", fault, sent)
					}
				}
			}
		})
	}
}
