package mockprovider

import "time"

func (s *stream) chat() {
	created := time.Now().Unix()
	send := func(chunk object) {
		chunk["id"], chunk["object"], chunk["created"], chunk["model"] = s.id("chatcmpl", 0), "chat.completion.chunk", created, s.request.Model
		s.event("", chunk)
	}
	delta := func(delta object) {
		send(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": nil}}})
	}
	delta(object{"role": "assistant", "content": ""})
	if thinking := s.reply.Thinking; thinking != "" {
		for piece := range pieces(thinking) {
			delta(object{"reasoning_content": piece})
		}
		delta(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": thinking, "signature": s.request.signature(thinking)}}})
	}
	for piece := range pieces(s.reply.Text) {
		delta(object{"content": piece})
	}
	for i, call := range s.reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for piece := range pieces(call.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	if s.breaks(func(problem object) { s.event("", object{"error": problem}) }) {
		return
	}
	send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": s.stopWord("stop", "tool_calls", "length", "content_filter")}}})
	send(object{"choices": []object{}, "usage": s.openAIUsage("prompt", "completion")})
	s.write("data: [DONE]\n\n")
}
