package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

const finished = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func chunk(delta string) string { return `{"choices":[{"delta":` + delta + `}]}` }

func fragment(members, name, args string) string {
	return chunk(fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, members, name, args))
}

func replyTo(t *testing.T, api protocol.API, body string) llm.Reply {
	t.Helper()
	return newRig(t, api, "lab/m", mockprovider.Reply{Raw: body}).call()
}

func TestCallFragmentsAreJoined(t *testing.T) {
	const first, second = `{"a":{"b":1}}`, `{"a":2}`
	for name, events := range map[string][]string{
		"interleaved": {
			fragment(`"index":0,"id":"x",`, "f", `{"a":`), fragment(`"index":1,"id":"y",`, "f", ""),
			fragment(`"index":0,`, "", `{"b":1}}`), fragment(`"index":1,`, "", second),
		},
		"no index":              {fragment(`"id":"x",`, "f", `{"a":`), fragment("", "", `{"b":1}}`), fragment(`"id":"y",`, "f", second)},
		"no index, no id":       {fragment("", "f", first), fragment("", "f", ""), fragment("", "", second)},
		"one index":             {fragment(`"index":0,"id":"x",`, "f", first), fragment(`"index":0,"id":"y",`, "f", second)},
		"one id":                {fragment(`"index":0,"id":"x",`, "f", first), fragment(`"index":1,"id":"x",`, "f", second)},
		"name with every piece": {fragment(`"id":"x",`, "f", `{"a":`), fragment(`"id":"x",`, "f", `{"b":1}}`), fragment(`"id":"y",`, "f", second)},
		"a new id every piece": {
			fragment(`"index":0,"id":"x",`, "f", `{"a":`), fragment(`"index":0,"id":"z",`, "", `{"b":1}}`), fragment(`"index":1,"id":"y",`, "f", second),
		},
		"arguments as an object": {fragment(`"id":"x",`, "f", first), chunk(`{"tool_calls":[{"id":"y","function":{"name":"f","arguments":{"a":2}}}]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			calls := replyTo(t, protocol.Chat, sse(append(events, finished, "[DONE]")...)).Message.Calls
			if len(calls) != 2 || calls[0].ID == "" || calls[1].ID == "" || calls[0].ID == calls[1].ID {
				t.Fatalf("want two calls with ids of their own, got %+v", calls)
			}
			same(t, "calls", []string{calls[0].Name, calls[0].Args, calls[1].Name, calls[1].Args}, []string{"f", first, "f", second})
		})
	}
}

func TestChatUsage(t *testing.T) {
	usage := func(members string) string { return `{"choices":[],"usage":{"prompt_tokens":10,` + members + `}}` }
	five, text := usage(`"completion_tokens":5`), chunk(`{"content":"hi"}`)
	google := chunk(`{"provider_metadata":{"google":{"usageMetadata":{"thoughtsTokenCount":2}}}}`)
	for name, test := range map[string]struct {
		events []string
		want   message.Usage
		final  bool
	}{
		"early":       {[]string{five, text, finished, `{"choices":[],"usage":null}`}, message.Usage{Input: 10, Output: 5}, true},
		"repeated":    {[]string{usage(`"completion_tokens":1`), text, five, finished, five}, message.Usage{Input: 10, Output: 5}, true},
		"then zeroes": {[]string{text, finished, five, `{"usage":{"prompt_tokens":0}}`}, message.Usage{Input: 10, Output: 5}, true},
		"input alone": {[]string{usage(`"completion_tokens":0`), text, finished}, message.Usage{Input: 10}, false},
		"none":        {[]string{text, finished}, message.Usage{}, false},
		"negative":    {[]string{text, finished, usage(`"completion_tokens":-5`)}, message.Usage{Input: 10}, false},
		"in the total": {
			[]string{text, finished, usage(`"completion_tokens":5,"total_tokens":45`)}, message.Usage{Input: 10, Output: 5, Thinking: 30}, true,
		},
		"through a gateway": {
			[]string{text, google, finished, usage(`"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":2}`)},
			message.Usage{Input: 10, Output: 5, Thinking: 2}, true,
		},
		"cache hits": {
			[]string{text, finished, usage(`"completion_tokens":5,"prompt_cache_hit_tokens":8`)}, message.Usage{Input: 2, Output: 5, CacheRead: 8}, true,
		},
	} {
		reply := replyTo(t, protocol.Chat, sse(append(test.events, "[DONE]")...))
		same(t, name, []any{reply.Usage, reply.UsageFinal}, []any{test.want, test.final})
	}
}

func TestStops(t *testing.T) {
	anthropic := func(reason string) string {
		return sse(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`, `{"type":"message_stop"}`)
	}
	for _, test := range []struct {
		api  protocol.API
		body string
		want message.Stop
	}{
		{protocol.Messages, anthropic("stop_sequence"), message.Complete},
		{protocol.Messages, anthropic("pause_turn"), message.Truncated},
		{protocol.Messages, anthropic("model_context_window_exceeded"), message.Truncated},
		{protocol.Chat, sse(`{"choices":[{"finish_reason":"guardrail_intervened"}]}`), message.Refused},
		{protocol.Chat, sse(chunk(`{"refusal":"no"}`), finished), message.Refused},
		{protocol.Chat, sse(`{"choices":[{"finish_reason":"length"}]}`, finished), message.Truncated},
		{protocol.Chat, "\ufeff" + strings.ReplaceAll(sse(finished), "\n", "\r\n"), message.Complete},
		{protocol.Chat, "data:" + finished, message.Complete},
		{protocol.Responses, sse(`{"type":"response.completed","response":{"output":[{"content":[{"type":"refusal","refusal":"no"}]}]}}`), message.Refused},
		{protocol.Responses, sse(`{"type":"response.completed","response":{"output":[{"type":"function_call","status":"incomplete"}]}}`), message.Truncated},
	} {
		same(t, test.body, replyTo(t, test.api, test.body).Stop, test.want)
	}
	same(t, "calls", len(replyTo(t, protocol.Chat, sse(fragment("", "f", "{}"), "[DONE]")).Message.Calls), 1)
	for _, cut := range []string{fragment("", "f", `{"a":`), fragment("", "f", ""), content("")} {
		_, err := llm.Decode(protocol.Chat, strings.NewReader(sse(cut, "[DONE]")), nil)
		holds(t, failed(t, err, fault.ProviderUnavailable, true).Error(), "no finish reason", true)
	}
}

var unstreamed = map[protocol.API]string{
	protocol.Messages: `{"content":[{"type":"text","text":"hi"},{"type":"tool_use","id":"x","name":"f","input":{"a":1}}],
		"stop_reason":"tool_use","usage":{"input_tokens":3,"output_tokens":4}}`,
	protocol.Responses: `{"status":"completed","error":null,"output":[{"type":"message","content":[{"type":"output_text","text":"hi"}]},
		{"type":"function_call","call_id":"x","name":"f","arguments":"{\"a\":1}"}],"usage":{"input_tokens":3,"output_tokens":4}}`,
	protocol.Chat: `{"choices":[{"message":{"content":"hi","tool_calls":[{"id":"x","function":{"name":"f","arguments":"{\"a\":1}"}}]},
		"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":3,"completion_tokens":4}}`,
}

func TestRepliesThatAreNotStreamed(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		reply := replyTo(t, api, unstreamed[api])
		same(t, "reply", []any{reply.Message.Text, reply.Message.Calls, reply.Usage, reply.UsageFinal},
			[]any{"hi", []message.Call{{ID: "x", Name: "f", Args: `{"a":1}`}}, message.Usage{Input: 3, Output: 4}, true})
	})
}

func FuzzDecode(f *testing.F) {
	for _, body := range unstreamed {
		f.Add(body)
	}
	f.Add(sse(fragment(`"index":0,"extra":1,`, "f", "{"), chunk(`{"reasoning_details":[{"type":"reasoning.text","text":"a"}]}`), finished))
	f.Add(sse(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"signature":"s"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`))
	f.Fuzz(func(t *testing.T, body string) {
		for _, api := range apis {
			reply, err := llm.Decode(api, strings.NewReader(body), nil)
			complete, u := err == nil && reply.Stop == message.Complete, reply.Usage
			same(t, "native is JSON just when complete", json.Valid([]byte(reply.Message.Native)), complete)
			same(t, "calls only when complete", complete || reply.Message.Calls == nil, true)
			same(t, "no negative count", min(u.Input, u.Output, u.Thinking, u.CacheRead, u.CacheWrite, u.CacheWrite1h) >= 0, true)
		}
	})
}
