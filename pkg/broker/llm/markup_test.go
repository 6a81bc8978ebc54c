package llm_test

import (
	"fmt"
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

func TestMarkupIsNeverTheAnswer(t *testing.T) {
	const (
		call   = `{"name": "read", "arguments": {"path": "a"}}`
		called = `complete "" read{"path": "a"}`
	)
	plain := func(text string) string { return fmt.Sprintf("complete %q", text) }
	quoted, mentioned := "Like so:\n```\n<tool_call>"+call+"</tool_call>\n```", "Qwen writes <tool_call> and </think> tags."
	record := `{"name": "read", "arguments": {}, "score": 3}`
	for text, want := range map[string]string{
		"<tool_call>\n" + call + "\n</tool_call>\n":                called,
		"<tool_call>" + call + "</tool_call><|im_end|>":            called,
		"<tool_call>" + call:                                       called,
		"<tool_call>" + call + "</tool_call> <tool_call>" + call:   called + ` read{"path": "a"}`,
		"<think>hm</think><tool_call>" + call + "</tool_call>":     called,
		"<|tool_call|>[" + call + "]":                              called,
		"[TOOL_CALLS] [" + call + "]":                              called,
		`<|python_tag|>{"name":"read","parameters":{"path": "a"}}`: called,
		`<function=read>{"path": "a"}</function>`:                  called,
		`{"name": "read", "arguments": "{\"path\": \"a\"}"}`:       called,
		"```json\n" + call + "\n```":                               called,
		`<tool_call>{"name": "read", "arguments": {</tool_call>`:   `malformed ""`,
		"<tool_call>\n<function=read>\n<parameter=path>a":          `malformed ""`,
		"I will read it. <tool_call>" + call + "</tool_call>":      `malformed "I will read it."`,
		"<tool_call>" + call + "</tool_call>\nIt says 4.":          `malformed ""`,
		"<TOOLCALL>[" + call + "]</TOOLCALL>":                      called,
		`{"type": "function", "function": ` + call + "}":           called,
		call + "\n" + call:                                         `malformed ""`,
		call + "\n</tool_call>":                                    `malformed ""`,
		"functools[" + call + "]":                                  `malformed ""`,
		"<|tool_call>call:read{path:a}<tool_call|>":                `malformed ""`,
		`read(path="a")`:                                           `malformed ""`,
		"```tool_code\nread(path='a')\n```":                        `malformed ""`,
		"read(2) returns n=0 at the end (EOF)":                     plain("read(2) returns n=0 at the end (EOF)"),
		`plot(x="a")`:                                              plain(`plot(x="a")`),
		"<|channel>thought\nhm<channel|>Four.":                     plain("Four."),
		"<thinking>hm</thinking>\nFour.":                           plain("Four."),
		"[THINK]hm[/THINK]Four.":                                   plain("Four."),
		"hm, so 2+2\n</think>\n\nFour.":                            plain("Four."),
		"<thought>never closed":                                    plain(""),
		"<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Four.": plain("Four."),
		quoted:                             plain(quoted),
		mentioned:                          plain(mentioned),
		record:                             plain(record),
		"<":                                plain("<"),
		`{"name": "Ada", "arguments": {}}`: plain(`{"name": "Ada", "arguments": {}}`),
	} {
		r := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Text: text}, ok)
		var streamed string
		reply, err := r.Call(t.Context(), r.server.Client(), llm.Request{}, func(delta message.Delta) {
			if delta.Kind == message.MessageDelta {
				streamed += delta.Text
			}
		})
		same(t, "error", err, nil)
		got := fmt.Sprintf("%s %q", reply.Stop, reply.Message.Text)
		r.Append(reply.Message)
		for _, call := range reply.Message.Calls {
			got += " " + call.Name + call.Args
			r.Append(result(call.ID, "4"))
		}
		same(t, text, got, want)
		if text[0] == '<' || text[0] == '[' {
			same(t, "streamed of "+text, streamed, reply.Message.Text)
		}
		r.Append(user("go on"))
		r.call() // the strict mock takes the history
	}
}

func TestATrailingEndMarkIsNeitherStreamedNorKept(t *testing.T) {
	for text, want := range map[string]string{
		"Four.<|im_end|>":                  "Four.",
		"Four.<|im_end|>\n<|endoftext|>\n": "Four.",
		"<think>hm</think>Four.<|eot_id|>": "Four.",
		"A turn ends with <|im_end|>":      "A turn ends with <|im_end|>",
		"a<|im_end|>\nb, and 1 <":          "a<|im_end|>\nb, and 1 <",
	} {
		var pieces []string
		for _, letter := range text {
			pieces = append(pieces, fmt.Sprintf(`{"choices":[{"delta":{"content":%q}}]}`, string(letter)))
		}
		r := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Raw: sse(append(pieces, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)...)})
		var streamed string
		reply, err := r.Call(t.Context(), r.server.Client(), llm.Request{}, func(delta message.Delta) {
			if delta.Kind == message.MessageDelta {
				streamed += delta.Text
			}
		})
		same(t, "error", err, nil)
		same(t, text, []string{reply.Message.Text, streamed}, []string{want, want})
	}
}

func TestATidyServersAnswerIsNeitherRunNorCut(t *testing.T) {
	for _, text := range []string{"```json\n" + `{"name": "read", "arguments": {"path": "a"}}` + "\n```", "The file ends in:\n</think>\nThat is the fault.", "It ends:\n<|im_end|>"} {
		for _, model := range []string{"openai/m", "openrouter/anthropic/claude"} {
			reply := newRig(t, protocol.Chat, model, mockprovider.Reply{Text: text}).call()
			same(t, "text", reply.Message.Text, text)
			same(t, "calls", len(reply.Message.Calls), 0)
		}
	}
}

func TestGeminisSummariesAreAskedForAndAreNotTheAnswer(t *testing.T) {
	const thought = `,"extra_content":{"google":{"thought":true}}}}]}`
	stream := mockprovider.Reply{Raw: sse(`{"choices":[{"delta":{"content":"<thought>two and"`+thought, `{"choices":[{"delta":{"content":" two"`+thought,
		`{"choices":[{"delta":{"content":"</thought>Four."},"finish_reason":"stop"}]}`)}
	r := newRig(t, protocol.Chat, "gemini/m", stream, mockprovider.Reply{Status: 400, Error: "Thinking is not enabled"}, ok)
	r.route.Price.Efforts = "low high"
	r.load(user("2+2?"))
	reply := r.call()
	same(t, "reasoning and answer", []string{reply.Message.Thinking, reply.Message.Text}, []string{"two and two", "Four."})
	holds(t, reply.Message.Native, "thought", false)
	holds(t, r.sent().Body, `"extra_body":{"google":{"thinking_config":{"include_thoughts":true}}}`, true)
	_, err := r.try(llm.Request{})
	same(t, "refused", failed(t, err, fault.ProviderError, false).Param, "include_thoughts")

	r.route.Effort = "high"
	r.load(user("2+2?"))
	r.call()
	holds(t, r.sent().Body, "extra_body", false)
}

func TestWordsThatLeadUpToALostCallAreNoAnswer(t *testing.T) {
	for text, reason := range map[string]string{"I will read it now.": "tool_calls", `[read(path='a')]`: "stop"} {
		lost := sse(chunk(`{"content":"`+text+`"}`), `{"choices":[{"finish_reason":"`+reason+`"}]}`)
		reply, err := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Raw: lost}).try(llm.Request{})
		same(t, text, []any{reply.Stop, err}, []any{message.Malformed, nil})
	}
}
