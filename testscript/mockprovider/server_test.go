package mockprovider_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/testscript/mockprovider"
)

func post(t *testing.T, server *mockprovider.Server, path, key, members string) *httptest.ResponseRecorder {
	body := strings.NewReader(`{"model":"m","max_tokens":100,` + members + `}`)
	request, response := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, body), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	server.ServeHTTP(response, request)
	return response
}

func TestStrict(t *testing.T) {
	const user = `{"role":"user","content":"hi"}`
	for path, api := range map[string]struct{ list, call, result, forged string }{
		"/v1/messages": {
			"messages", `{"role":"assistant","content":[{"type":"tool_use","id":"x","name":"f","input":{}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"x","content":"ok"}]}`,
			`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"forged"}]}`,
		},
		"/v1/responses": {
			"input", `{"type":"function_call","call_id":"x","name":"f","arguments":"{}"}`,
			`{"type":"function_call_output","call_id":"x","output":"ok"}`, `{"type":"reasoning","encrypted_content":"forged"}`,
		},
		"/v1/chat/completions": {
			"messages", `{"role":"assistant","tool_calls":[{"id":"x","function":{"name":"f","arguments":"{}"}}]}`,
			`{"role":"tool","tool_call_id":"x","content":"ok"}`, `{"role":"assistant","reasoning_details":[{"signature":"forged"}]}`,
		},
	} {
		for want, entries := range map[string][]string{
			"welcome":           {user, api.call, api.result},
			"has no result":     {user, api.call, user},
			"answers no call":   {user, api.result},
			"not unique":        {user, api.call, api.result, api.call, api.result},
			"invalid signature": {user, api.forged, api.call, api.result},
			"must not be empty": {`{"role":"user","content":" "}`},
			"must end with":     {user, api.call},
			"not valid JSON":    {user, ""},
		} {
			members := `"` + api.list + `":[` + strings.Join(entries, ",") + "]"
			server := &mockprovider.Server{Strict: true, Reply: mockprovider.Sequence(mockprovider.Reply{Text: "welcome"})}
			if got := post(t, server, path, "", members).Body.String(); !strings.Contains(got, want) {
				t.Errorf("%s: want %q, got %s", path, want, got)
			}
			server.Strict = false
			if got := post(t, server, path, "", members); got.Code != http.StatusOK {
				t.Errorf("%s, not strict: got %d for %s", path, got.Code, members)
			}
		}
	}
}

func TestKeyAndLog(t *testing.T) {
	var log bytes.Buffer
	server := &mockprovider.Server{Key: "right", Log: &log, Reply: mockprovider.Sequence(mockprovider.Reply{Text: "ok"})}
	wrong, right := post(t, server, "/responses", "wrong", `"input":"one"`), post(t, server, "/responses", "right", `"input":"two"`)
	if wrong.Code != http.StatusUnauthorized || right.Code != http.StatusOK {
		t.Errorf("got statuses %d and %d", wrong.Code, right.Code)
	}
	got := gjson.Get(log.String(), "..#.[number,messages.0.text,rejected]").Raw
	if want := `[[0,"one","Incorrect API key provided: wrong"],[1,"two"]]`; got != want {
		t.Errorf("log: got %s, want %s", got, want)
	}
}
