package llm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/spore/spore/pkg/protocol"
)

func TestInspectRefusesWhatReachesPastTheSandbox(t *testing.T) {
	content := func(part string) string { return `"messages":[{"role":"user","content":[` + part + `]}]` }
	for members, refused := range map[string]bool{
		`"tools":[{"name":"a","input_schema":{"properties":{"url":{"type":"string"}}}}]`: false,
		`"tools":[{"type":"bash_20250124","name":"bash"},{"type":"custom","name":"p"}]`:  false,
		`"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]`:                     true,
		`"tools":[{"type":"function","type":"web_search"}]`:                              true,
		`"tools":[{"name":"a","Type":"web_search"}]`:                                     true,
		`"tools":[{"google_search":{}}]`:                                                 true,
		`"tools":[{"type":"namespace","tools":[{"type":"function"}]}]`:                   false,
		`"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]`:                        true,
		`"input":[{"type":"additional_tools","tools":[{"type":"code_interpreter"}]}]`:    true,
		`"messages":[` + strings.Repeat("0,", maxValues) + `0]`:                          true,
		`"mcp_servers":[{}]`: true,
		`"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]}`: false,
		`"context_management":{"edits":[{"type":"compact_20260112"}]}`:                     true,
		`"context_management":[{"type":"compaction","compact_threshold":1000}]`:            true,
		`"tool_choice":{"type":"allowed_tools","tools":[{"type":"function","name":"f"}]}`:  false,
		`"tool_choice":{"type":"allowed_tools","tools":[{"type":"mcp"}]}`:                  true,
		`"input":[{"type":"reasoning","id":"rs_1","encrypted_content":"AAAA"}]`:            false,
		`"input":[{"type":"item_reference","id":"msg_1"}]`:                                 true,
		`"input":[{"id":"msg_1"}]`:                                                        true,
		content(`{"type":"input_image","image_url":"a.test/x"}`):                          true,
		`"previous_response_id":null`:                                                     false,
		`"previous_response_id":"resp_1"`:                                                 true,
		`"m\u006fdel":"other"`:                                                            true,
		content(`{"type":"text","text":"https://a.test"}`):                                false,
		content(`{"type":"tool_use","input":{"url":"https://a.test"}}`):                   false,
		content(`{"type":"image","source":{"type":"base64","data":"AAAA"}}`):              false,
		content(`{"type":"input_image","image_url":"data:image/png;base64,AAAA"}`):        false,
		content(`{"type":"input_image","image_url":"https://a.test"}`):                    true,
		content(`{"type":"input_file","file_id":"file_1"}`):                               true,
		content(`{"type":"file","file":{"file_data":"https://a.test/a b.pdf"}}`):          true,
		content(`{"type":"tool_result","content":[{"source":{"URL":"https://a.test"}}]}`): true,
		`"metadata":` + strings.Repeat("[", 100) + strings.Repeat("]", 100):               true,
	} {
		if _, err := Inspect(protocol.Messages, `{"model":"m",`+members+`}`); (err != nil) != refused {
			t.Errorf("%.200s: %v", members, err)
		}
	}
}

func TestAForeignRequestLeavesCappedAndWithoutUnknownFields(t *testing.T) {
	f, err := Inspect(protocol.Chat, `{"model":"m","stream":true,"stream_options":{"include_usage":false},"n":9,"MODEL":"dear",
		"service_tier":"priority","max_completion_tokens":9000,"thinking":{"budget_tokens":8000},"messages":[]}`)
	if err != nil || f.MaxOutput != 9000 || !f.Thinks {
		t.Fatalf("%+v, %v", f, err)
	}
	want := `{"model":"m","stream":true,"thinking":{"budget_tokens":3000},"messages":[],"max_tokens":4000,"stream_options":{"include_usage":true}}`
	if got := string(f.encode(protocol.Route{}, 4000)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAForeignRequestLeavesWithItsNoteAndAShortLivedCache(t *testing.T) {
	const request = `{"model":"m","cache_control":{"ttl":TTL},"tools":[ {"name":"a"}, {"name":"b","cache_control":{"ttl":TTL}}],"messages":[ ` +
		`{"role":"assistant","content":[{"type":"tool_use","input":{"ttl":"1h"}}]}, {"role":"tool","content":[{"cache_control":{"ttl":TTL}}]}NOTE,` +
		`{"role":"system","content":[{"cache_control":{"ttl":TTL}}]}]`
	f, err := Inspect(protocol.Messages, "\n "+strings.NewReplacer("TTL", `"\u0031h"`, "NOTE", "").Replace(request)+"}")
	if err != nil {
		t.Fatal(err)
	}
	f.Advise(`say "done"`)
	for mistral, before := range map[bool]string{false: "", true: "," + resultsReceived} {
		want := strings.NewReplacer("TTL", `"5m"`, "NOTE", before+`,{"role":"user","content":"say \"done\""}`).Replace(request) + `,"max_tokens":9}`
		if got := string(f.encode(protocol.Route{Provider: map[bool]string{true: "mistral"}[mistral]}, 9)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestATextDocumentIsSizedAsText(t *testing.T) {
	f, err := Inspect(protocol.Messages, `{"messages":[{"role":"user","content":[{"source":{"type":"text","data":"`+strings.Repeat("word ", 100_000)+`"}}]}]}`)
	if tokens := f.Prefixes[1].Tokens; err != nil || tokens < 100_000 {
		t.Errorf("%d tokens, %v", tokens, err)
	}
}

func TestPiecesJoinToTheRequestAndALongerHistorySharesThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.String(), 1, 6).Draw(t, "texts")
		indent := rapid.SampledFrom([]string{"", " "}).Draw(t, "indent")
		var before []Prefix
		var history []map[string]string
		for _, text := range texts {
			history = append(history, map[string]string{"role": "user", "content": text})
			encoded, _ := json.MarshalIndent(map[string]any{"messages": history, "model": "m", "a": []int{}}, "", indent)
			body := indent + string(encoded) + indent
			f, err := Inspect(protocol.Chat, body)
			var joined strings.Builder
			for _, chain := range f.Chains {
				for _, piece := range chain {
					joined.WriteString(piece.Text)
				}
			}
			if err != nil || joined.String() != body || !gjson.ValidBytes(f.encode(protocol.Route{}, 1)) {
				t.Fatalf("%q became %q: %v", body, joined.String(), err)
			}
			for i, prefix := range before {
				if f.Prefixes[i] != prefix {
					t.Fatalf("prefix %d changed", i)
				}
			}
			before = f.Prefixes
		}
	})
}

func TestAFreeTextCallIsDecoded(t *testing.T) {
	reply, err := Decode(protocol.Responses, strings.NewReader(`{"output":[{"type":"custom_tool_call","call_id":"c","name":"apply_patch","input":"a\nb"}]}`), nil)
	if calls := reply.Message.Calls; err != nil || len(calls) != 1 || calls[0].Args != `{"input":"a\nb"}` {
		t.Errorf("%+v, %v", reply, err)
	}
}
