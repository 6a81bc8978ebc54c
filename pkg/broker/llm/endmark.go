package llm

import (
	"slices"
	"strings"
)

// endMarks close a turn in chat templates. A server that does not know its model's mark leaves it in the reply.
var endMarks = []string{
	"<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end_of_text|>", "<|eot|>", "<|end|>", "<|return|>",
	"<end_of_turn>", "<turn|>", "<|END_OF_TURN_TOKEN|>", "<｜end▁of▁sentence｜>",
}

// withoutEndMarks removes end marks from the end of a text. A mark that stands as a word in a sentence is only being mentioned, so
// it stays.
func withoutEndMarks(text string) string {
	for {
		rest := strings.TrimRight(text, blanks)
		i := slices.IndexFunc(endMarks, func(mark string) bool { return strings.HasSuffix(rest, mark) })
		if i < 0 {
			return text
		}
		before := strings.TrimSuffix(rest, endMarks[i])
		if words, spaced := strings.CutSuffix(before, " "); spaced && strings.TrimRight(words, ".!?>}") == words {
			return text
		}
		text = strings.TrimRight(before, blanks)
	}
}

// cutPossibleEnd splits off the tail of a streamed text, if that tail may turn out to be nothing but end marks.
func cutPossibleEnd(text string) (sure, tail string) {
	for at := max(0, len(text)-maxOpening); at < len(text); at++ {
		if text[at] == '<' && opensEnd(text[at:]) {
			return text[:at], text[at:]
		}
	}
	return text, ""
}

func opensEnd(text string) bool {
	return slices.ContainsFunc(endMarks, func(mark string) bool {
		rest, whole := strings.CutPrefix(text, mark)
		return strings.HasPrefix(mark, text) || whole && opensEnd(strings.TrimLeft(rest, blanks))
	})
}
