package mockprovider

func (s *stream) messages() {
	u := s.usage
	s.event("message_start", object{"message": object{
		"id": s.id("msg", 0), "type": "message", "role": "assistant", "model": s.request.Model,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil,
		"usage": object{
			"input_tokens": u.Input, "output_tokens": 1, "cache_read_input_tokens": u.CacheRead,
			"cache_creation_input_tokens": u.CacheWrite + u.CacheWrite1h,
			"cache_creation":              object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": u.CacheWrite1h},
		},
	}})
	index := 0
	block := func(start object, deltaType, field, text string) {
		s.event("content_block_start", object{"index": index, "content_block": start})
		for piece := range pieces(text) {
			s.event("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: piece}})
		}
		if field == "thinking" {
			s.event("content_block_delta", object{"index": index, "delta": object{"type": "signature_delta", "signature": s.request.signature(text)}})
		}
		s.event("content_block_stop", object{"index": index})
		index++
	}
	if s.reply.Thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", s.reply.Thinking)
	}
	if s.reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", s.reply.Text)
	}
	for _, call := range s.reply.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args)
	}
	if s.breaks(func(problem object) { s.event("error", object{"error": problem}) }) {
		return
	}
	s.event("message_delta", object{
		"delta": object{"stop_reason": s.stopWord("end_turn", "tool_use", "max_tokens", "refusal"), "stop_sequence": nil},
		"usage": s.withCost(object{"output_tokens": u.Output + u.Thinking, "output_tokens_details": object{"thinking_tokens": u.Thinking}}),
	})
	s.event("message_stop", object{})
}
