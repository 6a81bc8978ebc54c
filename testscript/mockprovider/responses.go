package mockprovider

import (
	"maps"
	"time"

	"github.com/spore/spore/pkg/protocol/message"
)

// output streams the items of a Responses reply, and keeps them for its last event.
type output struct {
	*stream
	items []object
}

func (s *stream) responses() {
	o := &output{stream: s, items: []object{}}
	response := object{"id": s.id("resp", 0), "object": "response", "created_at": time.Now().Unix(), "model": s.request.Model}
	status := func(event, status string) {
		response["status"], response["output"] = status, o.items
		o.send(event, object{"response": response})
	}
	status("created", "in_progress")
	if s.reply.Thinking != "" {
		o.reasoning(s.reply.Thinking)
	}
	if s.reply.Text != "" {
		o.message(s.reply.Text)
	}
	for _, call := range s.reply.Calls {
		o.call(call)
	}
	if s.breaks(func(problem object) { response["error"] = problem; status("failed", "failed") }) {
		return
	}
	response["usage"] = s.openAIUsage("input", "output")
	if reason := s.stopWord("", "", "max_output_tokens", "content_filter"); reason != "" {
		response["incomplete_details"] = object{"reason": reason}
		status("incomplete", "incomplete")
		return
	}
	status("completed", "completed")
}

func (o *output) send(name string, data object) {
	data["sequence_number"] = o.events
	o.event("response."+name, data)
}

// item sends an item as it starts, the events that fill sends about it, and the item with its final members.
func (o *output) item(prefix string, item, final object, fill func(send func(string, object))) {
	index := len(o.items)
	item["id"] = o.id(prefix, index)
	o.send("output_item.added", object{"output_index": index, "item": item})
	fill(func(name string, data object) {
		data["output_index"], data["item_id"] = index, item["id"]
		o.send(name, data)
	})
	maps.Copy(item, final)
	o.send("output_item.done", object{"output_index": index, "item": item})
	o.items = append(o.items, item)
}

func (o *output) reasoning(text string) {
	part := object{"type": "summary_text", "text": text}
	final := object{"summary": []object{part}, "encrypted_content": o.request.signature(text)}
	o.item("rs", object{"type": "reasoning", "summary": []object{}}, final, func(send func(string, object)) {
		send("reasoning_summary_part.added", object{"summary_index": 0, "part": object{"type": "summary_text", "text": ""}})
		for piece := range pieces(text) {
			send("reasoning_summary_text.delta", object{"summary_index": 0, "delta": piece})
		}
		send("reasoning_summary_part.done", object{"summary_index": 0, "part": part})
	})
}

func (o *output) message(text string) {
	part := func(text string) object {
		return object{"type": "output_text", "text": text, "annotations": []object{}}
	}
	start := object{"type": "message", "role": "assistant", "status": "in_progress", "content": []object{}}
	o.item("msg", start, object{"status": "completed", "content": []object{part(text)}}, func(send func(string, object)) {
		send("content_part.added", object{"content_index": 0, "part": part("")})
		for piece := range pieces(text) {
			send("output_text.delta", object{"content_index": 0, "delta": piece})
		}
		send("output_text.done", object{"content_index": 0, "text": text})
		send("content_part.done", object{"content_index": 0, "part": part(text)})
	})
}

func (o *output) call(call message.Call) {
	start := object{"type": "function_call", "status": "in_progress", "call_id": call.ID, "name": call.Name, "arguments": ""}
	o.item("fc", start, object{"status": "completed", "arguments": call.Args}, func(send func(string, object)) {
		for piece := range pieces(call.Args) {
			send("function_call_arguments.delta", object{"delta": piece})
		}
		send("function_call_arguments.done", object{"arguments": call.Args})
	})
}
