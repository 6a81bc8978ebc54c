// Package plain makes text from a model, a command or a stranger safe for a terminal.
package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const escape, bell = 0x1b, 0x07

// Text removes terminal control sequences and control characters, except newlines and tabs. It is also safe on the pieces of a
// stream, because each half of a split sequence becomes harmless text.
func Text(text string) string {
	var clean strings.Builder
	clean.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == escape:
			size = sequenceLength(text)
		case r == '\n' || r == '\t' || !unicode.IsControl(r) && !reorders(r):
			clean.WriteRune(r)
		}
		text = text[size:]
	}
	return clean.String()
}

// Line is Text on one line of at most limit characters, with an ellipsis if it was cut.
func Line(text string, limit int) string {
	// Enough for any line that is not mostly blank, and a bound on the work.
	head := Head(text, 16*limit)
	line := strings.Join(strings.Fields(Text(head)), " ")
	if len(head) == len(text) && utf8.RuneCountInString(line) <= limit {
		return line
	}
	return Head(line, limit-1) + "…"
}

// Head is the first limit characters of text.
func Head(text string, limit int) string {
	for offset := range text {
		if limit--; limit < 0 {
			return text[:offset]
		}
	}
	return text
}

// Tail is the last limit characters of text.
func Tail(text string, limit int) string {
	start := len(text)
	for ; limit > 0 && start > 0; limit-- {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return text[start:]
}

// reorders reports whether r overrides the direction of text, which can make a line read as something else.
func reorders(r rune) bool { return r == '\u202d' || r == '\u202e' }

// sequenceLength measures the ECMA-48 sequence at the start of text.
func sequenceLength(text string) int {
	skip := func(from int, low, high byte) int {
		for from < len(text) && low <= text[from] && text[from] <= high {
			from++
		}
		return from
	}
	var end int
	switch {
	case len(text) == 1:
		return 1
	case text[1] == '[':
		end = skip(2, 0x20, 0x3f)
	case strings.IndexByte("]PX^_", text[1]) >= 0:
		// A string with no terminator loses only its opening, so that it cannot hide what follows.
		length := strings.IndexAny(text[2:], string([]byte{escape, bell, '\n'}))
		if length < 0 || text[2+length] == '\n' {
			return 2
		}
		return 2 + length
	default:
		end = skip(1, 0x20, 0x2f)
	}
	if end < len(text) && 0x30 <= text[end] && text[end] <= 0x7e {
		end++
	}
	return end
}
