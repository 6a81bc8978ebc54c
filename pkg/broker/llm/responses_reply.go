package llm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// responsesDecoder reads OpenAI Responses.
type responsesDecoder struct {
	*collector
	// items are the finished output items, by their index. They may finish out of order.
	items map[int64]gjson.Result
}

func (d *responsesDecoder) event(event gjson.Result) {
	switch kind := strings.TrimPrefix(event.Get("type").Str, "response."); kind {
	case "output_text.delta":
		d.say(event.Get("delta").Str)
	case "refusal.delta":
		d.refused = true
		d.say(event.Get("delta").Str)
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		d.think(event.Get("delta").Str)
	case "reasoning_summary_part.added":
		if d.thinking.Len() > 0 {
			d.think(paragraph)
		}
	case "function_call_arguments.delta":
		d.ArgTokens += message.Tokens(event.Get("delta").Str)
	case "output_item.added":
		d.begin(event.Get("item"))
	case "output_item.done":
		d.begin(event.Get("item")) // Some servers announce no item.
		index := event.Get("output_index").Int()
		for d.items[index].Exists() { // Some servers number no item.
			index = max(index+1, int64(len(d.items)))
		}
		d.finishItem(index, event.Get("item"))
	case "completed", "incomplete", "failed":
		d.finish(event.Get("response"), kind)
	}
}

// begin keeps a message's text apart from that of its neighbours.
func (d *responsesDecoder) begin(item gjson.Result) {
	d.apart = d.apart || item.Get("type").Str == "message"
}

// end leaves commentary out of the text of a reply that also has an answer. The commentary has already been streamed, and is still
// sent back with the items.
func (d *responsesDecoder) end() {
	var answers []string
	commented := false
	for _, item := range d.output() {
		var text strings.Builder
		for _, part := range item.Get(`content.#(type=="output_text")#.text`).Array() {
			text.WriteString(part.Str)
		}
		if item.Get("phase").Str == "commentary" {
			commented = true
		} else if !isBlank(text.String()) {
			answers = append(answers, text.String())
		}
	}
	if commented && len(answers) > 0 && !d.refused {
		d.text.Reset()
		d.text.WriteString(strings.Join(answers, paragraph))
	}
}

func (d *responsesDecoder) whole(body gjson.Result) {
	if body.Get("output").IsArray() {
		d.finish(body, "completed")
	}
}

func (d *responsesDecoder) finishItem(index int64, item gjson.Result) {
	if item.IsObject() {
		d.items[index] = gjson.Parse(strings.Clone(item.Raw))
		d.held += len(item.Raw) + entryBytes
	}
}

func (d *responsesDecoder) finish(response gjson.Result, status string) {
	d.ended = true
	if output := response.Get("output").Array(); len(output) > len(d.items) {
		clear(d.items)
		for i, item := range output {
			d.finishItem(int64(i), item)
		}
	}
	d.catchUp()
	usage := response.Get("usage")
	d.Usage = disjoint(tokens(usage, "input_tokens"),
		tokens(usage, "input_tokens_details.cached_tokens"), tokens(usage, "input_tokens_details.cache_write_tokens"),
		tokens(usage, "output_tokens"), tokens(usage, "output_tokens_details.reasoning_tokens"))
	d.UsageFinal, d.Billed = d.Usage.Prompt() > 0, billed(usage)
	if status == "completed" {
		status = cmp.Or(response.Get("status").Str, status)
	}
	d.stop(cmp.Or(response.Get("incomplete_details.reason").Str, status))
	d.checkError(response, "")
}

// catchUp takes from the items whatever was not streamed.
func (d *responsesDecoder) catchUp() {
	said, thought := d.text.Len() > 0, d.thinking.Len() > 0
	for _, item := range d.output() {
		d.begin(item)
		if item.Get("status").Str == "incomplete" {
			d.Stop = message.Truncated
		}
		for _, part := range slices.Concat(item.Get("summary").Array(), item.Get("content").Array()) {
			kind := part.Get("type").Str
			d.refused = d.refused || kind == "refusal"
			switch {
			case !said && (kind == "output_text" || kind == "refusal"):
				d.say(part.Get("text").Str + part.Get("refusal").Str)
			case !thought && (kind == "summary_text" || kind == "reasoning_text"):
				d.think(part.Get("text").Str)
			}
		}
	}
}

func (d *responsesDecoder) output() []gjson.Result {
	items := make([]gjson.Result, 0, len(d.items))
	for _, index := range slices.Sorted(maps.Keys(d.items)) {
		items = append(items, d.items[index])
	}
	return items
}

func (d *responsesDecoder) complete() ([]message.Call, string) {
	var calls []message.Call
	var items []string
	for _, item := range d.output() {
		call := message.Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Args: item.Get("arguments").String()}
		switch item.Get("type").Str {
		case "function_call":
			calls = append(calls, call)
		case "custom_tool_call": // its input is free text, such as a patch
			call.Args = withString("{}", "input", item.Get("input").Str)
			calls = append(calls, call)
		}
		items = append(items, item.Raw)
	}
	return calls, `{"output":[` + strings.Join(items, ",") + "]}"
}
