package message

import "unicode/utf8"

const (
	messageTokens = 8
	imageTokens   = 1600
	pageTokens    = 2500
)

// Tokens guesses the size of text without a tokenizer. It guesses high, since limits depend on it.
func Tokens(text string) int64 {
	var twelfths int64
	for _, r := range text {
		switch {
		case r >= utf8.RuneSelf:
			twelfths += 12
		case r == ' ' || 'a' <= r && r <= 'z':
			twelfths += 3
		default:
			twelfths += 7
		}
	}
	return (twelfths + 11) / 12
}

// Tokens guesses what the message adds to a request.
func (m *Message) Tokens() int64 {
	total := messageTokens + Tokens(m.Text) + Tokens(m.Thinking)
	for _, call := range m.Calls {
		total += messageTokens + Tokens(call.Args)
	}
	for _, media := range m.Media {
		total += media.tokens()
	}
	return total
}

func (m Media) tokens() int64 {
	if m.MIME != PDF {
		return imageTokens
	}
	return pageTokens * int64(pdfPages(m.Data))
}
