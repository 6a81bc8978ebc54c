package telegram

import (
	"html"
	"strings"
	"unicode/utf16"
)

const fence = "```"

// chunk is one message's worth of a text.
type chunk struct {
	source string
	// inCode says that it begins within a fenced block.
	inCode bool
}

// split cuts a text into sources of at most MaxText units each, so that each fits even with no formatting.
// Only blank ones, which Telegram refuses, are left out.
func split(text string) (chunks []chunk) {
	for inCode := false; text != ""; {
		source := text[:cutPoint(text)]
		if text = text[len(source):]; strings.TrimSpace(source) != "" {
			chunks = append(chunks, chunk{source, inCode})
		}
		for line := range strings.Lines(source) {
			inCode = inCode != isFence(line)
		}
	}
	return chunks
}

// cutPoint prefers the end of a paragraph, a line or a word, where that leaves the message half full.
func cutPoint(text string) int {
	units := 0
	for at, r := range text {
		if units += utf16.RuneLen(r); units <= MaxText {
			continue
		}
		for _, gap := range []string{"\n\n", "\n", " "} {
			if last := strings.LastIndex(text[:at], gap); last > at/2 {
				return last + len(gap)
			}
		}
		return at
	}
	return len(text)
}

// isFence takes a line with more on it than a language for text, so that nothing is dropped with it.
func isFence(line string) bool {
	language, found := strings.CutPrefix(strings.TrimSpace(line), fence)
	return found && len(language) <= 20 && !strings.ContainsAny(language, "` ")
}

// html shows code, bold and headings, and leaves all else as written. A link thus always shows where it leads.
func (c chunk) html() string {
	var out strings.Builder
	inCode := c.inCode
	if inCode {
		out.WriteString("<pre>")
	}
	for line := range strings.Lines(c.source) {
		heading, isHeading := strings.CutPrefix(strings.TrimLeft(line, "#"), " ")
		switch {
		case isFence(line) && inCode:
			out.WriteString("</pre>")
		case isFence(line):
			out.WriteString("<pre>")
		case inCode:
			out.WriteString(html.EscapeString(line))
		case isHeading && line[0] == '#':
			out.WriteString("<b>" + html.EscapeString(heading) + "</b>")
		default:
			out.WriteString(between(line, "`", "code", func(prose string) string { return between(prose, "**", "b", html.EscapeString) }))
		}
		inCode = inCode != isFence(line)
	}
	if inCode {
		out.WriteString("</pre>")
	}
	return out.String()
}

// between puts a tag in place of each pair of marks, and hands the rest to outside.
// Marks that touch a word from outside, as in 2**3 + 4**5, are text.
func between(text, mark, tag string, outside func(string) string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, mark)
		inside, after, closed := strings.Cut(rest, mark)
		if !closed {
			return out.String() + outside(text)
		}
		if inside == "" || inside != strings.TrimSpace(inside) || before != "" && !strings.ContainsAny(before[len(before)-1:], " \t([\"'") {
			out.WriteString(outside(before + mark + inside + mark))
		} else {
			out.WriteString(outside(before) + "<" + tag + ">" + html.EscapeString(inside) + "</" + tag + ">")
		}
		text = after
	}
}
