package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// A model writes its calls and its reasoning between marks that its server should take out. Small servers often leave them in.

// marks open and close a part of a reply. A part with no closing mark runs to the end.
type marks struct{ open, close string }

var callMarks = []marks{
	{"<tool_call>", "</tool_call>"}, {"<tool_calls>", "</tool_calls>"}, {"<function_calls>", "</function_calls>"},
	{"<|tool_call|>", "<|/tool_call|>"}, {"<|python_tag|>", "<|eom_id|>"}, {"<function=", "</function>"},
	{"<|tool_call>", "<tool_call|>"}, {"<|tool_call_start|>", "<|tool_call_end|>"}, {"<start_function_call>", "<end_function_call>"},
	{"<TOOLCALL>", "</TOOLCALL>"}, {"<minimax:tool_call>", "</minimax:tool_call>"}, {"<seed:tool_call>", "</seed:tool_call>"},
	{"[TOOL_CALLS]", ""}, {"<|tool_calls_section_begin|>", ""}, {"<｜tool▁calls▁begin｜>", ""}, {"<|channel|>commentary", ""},
}

const fence = "```"

// unmark removes reasoning and end marks from a reply's text. If the text is nothing but tool calls, it becomes those calls. The
// reply is Malformed if a call cannot be read, or if it follows prose and so may be a quotation.
//
// A tidy server never leaves a call or reasoning in the text without its opening mark. So its text is an answer unless it has
// such a mark. Such an answer may show a file that contains a call, and that call must not run.
func (r *Reply) unmark(tools []message.Tool, tidy bool) {
	m := &r.Message
	if text := withoutEndMarks(m.Text); !tidy && text != m.Text {
		m.Text, m.Native = text, ""
	}
	if thought, answer := splitThought(m.Text, tidy); answer != m.Text {
		m.Thinking, m.Text, m.Native = m.Thinking+thought, answer, ""
	}
	if r.Stop != message.Complete || len(m.Calls) > 0 || len(tools) == 0 {
		return
	}
	text := strings.TrimSpace(m.Text)
	offered := func(name string) bool {
		return slices.ContainsFunc(tools, func(tool message.Tool) bool { return tool.Name == name })
	}
	calls := markedCalls(text)
	if bare := jsonCalls(unfenced(text)); !tidy && len(bare) > 0 && offered(bare[0].Name) {
		calls = bare
	}
	if len(calls) > 0 {
		fillInCalls(calls)
		m.Text, m.Calls, m.Native = "", calls, ""
	} else if at := callAt(text); at >= 0 {
		m.Text, r.Stop = strings.TrimSpace(text[:at]), message.Malformed
	} else if !tidy && offered(openingCall(text)) {
		m.Text, r.Stop = "", message.Malformed
	} else if r.stoppedForCalls { // the server has dropped a call that it could not read, so the text is no answer
		r.Stop = message.Malformed
	}
}

// openingCall names the tool of a text that opens with a call's JSON, or is wholly calls in Python, as Llama and Gemma write them.
func openingCall(text string) string {
	if strings.HasPrefix(text, fence+"tool_code") {
		text = strings.TrimSpace(unfenced(text))
	}
	var first json.RawMessage
	if json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "functools"))).Decode(&first) == nil {
		if calls := jsonCalls(string(first)); len(calls) > 0 {
			return calls[0].Name
		}
	}
	name, args, _ := strings.Cut(strings.Trim(text, "[]"), "(")
	if keyword, _, found := strings.Cut(args, "="); found && strings.HasSuffix(args, ")") && !strings.ContainsAny(keyword, " )") {
		return name
	}
	return ""
}

// callAt finds where a call's markup begins a line or follows a sentence, outside any code fence, or gives -1.
func callAt(text string) int {
	at, fenced := 0, false
	for line := range strings.Lines(text) {
		fenced = fenced != strings.HasPrefix(strings.TrimSpace(line), fence)
		for _, pair := range callMarks {
			before, _, found := strings.Cut(line, pair.open)
			if lead := strings.TrimSpace(before); found && !fenced && (lead == "" || strings.ContainsAny(lead[len(lead)-1:], ".:!")) {
				return at + len(before)
			}
		}
		at += len(line)
	}
	return -1
}

// markedCalls reads a text that is wholly calls between marks, or gives none.
func markedCalls(text string) (calls []message.Call) {
	for text != "" {
		i := slices.IndexFunc(callMarks, func(pair marks) bool { return strings.HasPrefix(text, pair.open) })
		if i < 0 {
			return nil
		}
		inside, rest := text[len(callMarks[i].open):], ""
		if closer := callMarks[i].close; closer != "" {
			inside, rest, _ = strings.Cut(inside, closer)
		}
		some := jsonCalls(inside)
		if name, args, _ := strings.Cut(inside, ">"); callMarks[i].open == "<function=" && objectOr(args, "") != "" {
			some = []message.Call{{Name: name, Args: strings.TrimSpace(args)}}
		}
		if len(some) == 0 {
			return nil
		}
		calls, text = append(calls, some...), strings.TrimSpace(rest)
	}
	return calls
}

// jsonCalls reads {"name": …, "arguments": {…}}, or a list of those. Anything else gives none.
func jsonCalls(text string) (calls []message.Call) {
	if !json.Valid([]byte(text)) {
		return nil
	}
	for _, item := range gjson.Parse(text).Array() {
		if wrapped := item.Get("function"); wrapped.IsObject() && item.Get("type").Str == "function" {
			item = wrapped
		}
		call := message.Call{Name: item.Get("name").Str, Args: objectOr(cmp.Or(item.Get("arguments").String(), item.Get("parameters").String()), "")}
		var extra draft
		if extra.others(item, "name", "arguments", "parameters", "id", "type"); call.Name == "" || call.Args == "" || len(extra.bytes) > 0 {
			return nil
		}
		calls = append(calls, call)
	}
	return calls
}

func unfenced(text string) string {
	if _, code, found := strings.Cut(text, "\n"); found && strings.HasPrefix(text, fence) {
		return strings.TrimSuffix(code, fence)
	}
	return text
}

// withoutMarkup passes deltas on, except the text of a reply that opens with a mark. Its release method passes on the reply's
// final text.
type withoutMarkup struct {
	next    func(message.Delta)
	opening string
	// tail is held back while it may be an end mark.
	tail string
	// decided is true once the start of the reply has been examined. passing is true if that start was plain text.
	decided, passing bool
}

func (w *withoutMarkup) add(delta message.Delta) {
	if delta.Kind == message.MessageDelta && !w.decided {
		w.opening += delta.Text
		text := strings.TrimLeft(w.opening, blanks)
		for _, pair := range slices.Concat(callMarks, thoughtMarks) {
			if w.decided = strings.HasPrefix(text, pair.open); w.decided || strings.HasPrefix(pair.open, text) && len(w.opening) < maxOpening {
				return
			}
		}
		w.decided, w.passing, delta.Text = true, true, w.opening
	}
	if delta.Kind == message.MessageDelta && w.passing {
		if delta.Text, w.tail = cutPossibleEnd(w.tail + delta.Text); delta.Text == "" {
			return
		}
	}
	if w.next != nil && (w.passing || delta.Kind != message.MessageDelta) {
		w.next(delta)
	}
}

func (w *withoutMarkup) release(text string) {
	if w.passing {
		if !strings.HasSuffix(text, w.tail) {
			return
		}
		text = w.tail
	}
	if w.next != nil && text != "" {
		w.next(message.Delta{Kind: message.MessageDelta, Text: text})
	}
}
