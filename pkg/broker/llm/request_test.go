package llm_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

func TestOutputCapIsSpelledForTheProvider(t *testing.T) {
	for field, providers := range map[string]string{
		"max_completion_tokens": "openai xai groq cerebras",
		"max_tokens":            "anthropic openrouter gemini deepseek mistral fireworks ollama llama.cpp lab",
	} {
		for provider := range strings.FieldsSeq(providers) {
			r := newRig(t, protocol.Chat, provider+"/m", ok)
			r.call()
			same(t, provider, []any{r.field(field).Int(), strings.Count(r.sent().Body, `"max_`)}, []any{int64(1000), 1})
			same(t, provider+" asks for usage", r.field("stream_options.include_usage").Bool(), provider != "mistral")
		}
	}
}

func TestCaching(t *testing.T) {
	for _, test := range []struct {
		api                protocol.API
		model, path, value string
	}{
		{protocol.Messages, "anthropic/m", "cache_control.type", "ephemeral"},
		{protocol.Messages, "anthropic/m", "system.0.cache_control.type", "ephemeral"},
		{protocol.Responses, "openai/m", "prompt_cache_key", "q3"},
		{protocol.Responses, "openai/m", "store", "false"},
		{protocol.Chat, "openai/m", "prompt_cache_key", "q3"},
		{protocol.Chat, "mistral/m", "prompt_cache_key", "q3"},
		{protocol.Chat, "openrouter/anthropic/m", "cache_control.type", "ephemeral"},
		{protocol.Chat, "openrouter/anthropic/m", "messages.0.content.0.cache_control.type", "ephemeral"},
		{protocol.Chat, "openrouter/google/m", "cache_control", ""},
		{protocol.Chat, "lab/m", "prompt_cache_key", ""},
	} {
		r := newRig(t, test.api, test.model, ok)
		r.call()
		same(t, test.model+" "+test.path, r.field(test.path).String(), test.value)
	}
}

func TestSignedReasoning(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		r := newRig(t, api, "lab/m", mockprovider.Reply{Thinking: "let me <look>", Calls: []message.Call{readCall, readCall}}, ok)
		reply := r.call().Message
		rest := []message.Message{reply, result(reply.Calls[0].ID, "one"), result(reply.Calls[1].ID, "two")}
		r.Append(rest...)
		r.call()
		replayed := r.sent().Messages[1]
		same(t, "replay", []any{replayed.Thinking, replayed.Native != "", replayed.Calls}, []any{"let me <look>", true, reply.Calls})

		r.load(append([]message.Message{user("an edited past")}, rest...)...)
		_, err := r.try(llm.Request{})
		holds(t, failed(t, err, fault.ProviderError, true).Error(), "different conversation", true)
		r.call()
		same(t, "after a stale signature", r.sent().Messages[1], message.Message{Role: message.Assistant, Calls: reply.Calls})

		r.route.Model = "lab/another"
		r.load(append([]message.Message{user("hello")}, rest...)...)
		r.call()
		same(t, "to another model", r.sent().Messages[1], message.Message{Role: message.Assistant, Calls: reply.Calls})
	})
}

func TestProvidersOwnFieldsComeBack(t *testing.T) {
	const signature = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	call := fragment(`"id":"functions.read:0",`, "read", "{}")
	for _, test := range []struct {
		api        protocol.API
		body, want string
	}{
		{protocol.Chat, sse(fragment(`"id":"x",`+signature+",", "read", "{}"), finished), signature},
		{protocol.Chat, sse(chunk(`{"reasoning_content":"hm"}`), call, finished), `"reasoning_content":"hm"`},
		{protocol.Chat, sse(chunk(`{"reasoning":"hm"}`), call, finished), `"reasoning":"hm"`},
		{protocol.Chat, sse(call, finished), `"tool_call_id":"functions.read:0"`},
		{protocol.Messages, sse(
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"x","name":"read","input":{}}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"c2ln"}}`,
			`{"type":"something_new"}`, `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`,
		), `[{"type":"thinking","thinking":"","signature":"c2ln"},{"type":"tool_use","id":"x","name":"read","input":{}}]`},
	} {
		r := newRig(t, test.api, "lab/m", mockprovider.Reply{Raw: test.body}, ok)
		r.mock.Strict = false
		reply := r.call().Message
		r.Append(reply, result(reply.Calls[0].ID, "done"))
		r.call()
		holds(t, r.sent().Body, test.want, true)
	}
}

func TestAnotherProvidersHistory(t *testing.T) {
	send := func(api protocol.API, model string) *rig {
		r := newRig(t, api, model, ok)
		long := strings.Repeat("c", 90)
		r.Append(user("and also"), foreign("functions.read:0", long), result("functions.read:0", "one"), result(long, ""), user("stop"))
		r.call()
		holds(t, r.sent().Body, "private", false)
		return r
	}
	for _, api := range apis {
		for _, m := range send(api, "lab/m").sent().Messages {
			same(t, m.CallID, regexp.MustCompile(`^[\w-]{1,40}$`).MatchString(m.CallID), m.Role == message.ToolRole)
		}
	}
	mistral := send(protocol.Chat, "mistral/m")
	same(t, "roles", mistral.field("messages.#.role").Raw, `["system","user","assistant","tool","tool","assistant","user"]`)
	same(t, "joined", mistral.field("messages.1.content").Str, "hello\n\nand also")
	same(t, "ids", regexp.MustCompile(`^\["[[:alnum:]]{9}","[[:alnum:]]{9}"\]$`).MatchString(mistral.field("messages.2.tool_calls.#.id").Raw), true)
	same(t, "roles", send(protocol.Messages, "anthropic/m").field("messages.#.role").Raw, `["user","assistant","user"]`)
	same(t, "deepseek", send(protocol.Chat, "deepseek/m").field("messages.2.reasoning_content").Raw, `""`)
	same(t, "gemini", send(protocol.Chat, "gemini/m").field("messages.2.tool_calls.#.extra_content.google.thought_signature").Raw,
		`["skip_thought_signature_validator"]`)
}

func TestAsideLeavesNoTrace(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		r := newRig(t, api, "lab/m", mockprovider.Reply{Text: "a summary", Calls: []message.Call{readCall}})
		r.Append(foreign("x"), result("x", "one"))
		r.call()
		before := r.sent()
		reply, err := r.try(llm.Request{Aside: "summarize"})
		same(t, "reply", []any{err, reply.Message}, []any{nil, message.Message{Role: message.Assistant, Model: "lab/m", Text: "a summary"}})
		same(t, "messages", r.sent().Messages, append(before.Messages, user("summarize")))
		same(t, "tools", []any{r.sent().Tools, r.sent().NoCalls, before.NoCalls}, []any{prompt.Tools, true, false})
		r.call()
		same(t, "the next request", r.sent().Body, before.Body)
	})
}

func mediaSent(r *rig) (mimes []string) {
	for _, m := range r.sent().Messages {
		for _, media := range m.Media {
			mimes = append(mimes, media.MIME+" "+string(media.Data))
		}
	}
	return mimes
}

func TestMedia(t *testing.T) {
	png, doc := image.MIME+" "+string(image.Data), pdf.MIME+" "+string(pdf.Data)
	for _, test := range []struct {
		api   protocol.API
		model string
		want  []string
	}{
		{protocol.Messages, "anthropic/m", []string{png, doc, png, doc}},
		{protocol.Responses, "openai/m", []string{png, doc, png, doc}},
		{protocol.Chat, "openrouter/m", []string{png, doc, png, doc}},
		{protocol.Chat, "mistral/m", []string{png, png}},
		{protocol.Chat, "deepseek/m", nil},
		{protocol.Chat, "deepseek/deepseek-flash", []string{png, png}},
	} {
		r := newRig(t, test.api, test.model, ok)
		r.load(user("", image, pdf), foreign("x", "y"), result("x", "one", image), result("y", "two", pdf))
		r.call()
		same(t, test.model, mediaSent(r), test.want)
		same(t, "notes", strings.Count(r.sent().Body, "is left out"), 4-len(test.want))
	}
	r := newRig(t, protocol.Messages, "anthropic/m", ok)
	r.load(user("look", image, message.Media{Name: "huge.png", MIME: image.MIME, Data: make([]byte, 4<<20)}))
	r.call()
	same(t, "beside an image that is too large", mediaSent(r), []string{png})
}

func TestARequestTooLargeLosesItsOlderMediaFirst(t *testing.T) {
	r := newRig(t, protocol.Messages, "lab/m", mockprovider.Reply{Status: 413}, ok, mockprovider.Reply{Status: 413})
	r.load(user("look", pdf), user("and this", image))
	reply := r.call()
	same(t, "media", mediaSent(r), []string{image.MIME + " " + string(image.Data)})
	same(t, "told", []any{reply.Omitted, reply.RefusedFile}, []any{[]protocol.Omission{{What: "q3.pdf is left out", Why: "lab/m has refused it"}}, ""})
	_, err := r.try(llm.Request{})
	_ = failed(t, err, fault.ContextOverflow, false)
}

func TestOnlyTheFileAtFaultIsLeftOut(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		file := func(name string) message.Media {
			return message.Media{Name: name, MIME: image.MIME, Data: []byte(name)}
		}
		r := newRig(t, api, "lab/m", ok)
		r.mock.Reply = func(request *mockprovider.Request) mockprovider.Reply {
			if strings.Contains(request.Body, "YmFk") { // "bad" in base64
				return mockprovider.Reply{Status: 400, Error: "Could not process image"}
			}
			return mockprovider.Reply{Thinking: "hm", Text: "seen"}
		}
		r.load(user("look", file("old")))
		r.Append(r.call().Message, user("and these", file("bad"), file("new")))
		reply := r.call()
		same(t, "media", mediaSent(r), []string{"image/png old", "image/png new"})
		same(t, "told", reply.Omitted, []protocol.Omission{{What: "bad is left out", Why: "lab/m has refused it"}})
		holds(t, r.sent().Last().Text, "bad (image/png, 3 bytes) is left out", true)

		// Two at once take their message's files with them, and no earlier one.
		r.Append(reply.Message, user("more", file("bad1"), file("bad2")))
		r.call()
		same(t, "media", mediaSent(r), []string{"image/png old", "image/png new"})

		// Nor do they take a later turn's.
		seen := message.Message{Role: message.Assistant, Text: "seen"}
		r.load(user("look", file("old")), seen, user("more", file("bad1"), file("bad2")), seen, user("last", file("new")))
		r.call()
		same(t, "media", mediaSent(r), []string{"image/png old", "image/png new"})
	})
}
