package markup

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Dialect is one service's syntax and size limit.
type Dialect struct {
	// Line writes one line, with whatever ends it. It must escape all that the service would take for markup.
	Line func(Line) string
	// Around has the text that opens and closes a run of lines in each kind of block.
	Around map[Block][2]string
	// Limit is the largest size of a message, as measured by Size.
	Limit int
	Size  func(string) int
}

// Message is the part of a text that fits in one message. It closes all the formatting that it opens.
type Message struct {
	// Text is in the dialect, and Plain is the same lines with no formatting.
	Text, Plain string
}

// Units measures a text as most chat services do: in UTF-16 units.
func Units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// Bytes measures a text in UTF-8.
func Bytes(text string) int { return len(text) }

// JSONBytes measures a text as the content of a JSON string.
func JSONBytes(text string) int {
	quoted, _ := json.Marshal(text)
	return len(quoted) - len(`""`)
}

// Render packs lines into as few messages as the limit allows. It makes none that is blank.
func (d Dialect) Render(lines []Line) (messages []Message) {
	var text, plain strings.Builder
	var open Block
	var blanks []Line // blank lines are written only between two lines of the same message
	size := 0
	flush := func() {
		if plain.Len() > 0 {
			messages = append(messages, Message{d.closed(text.String(), open), strings.TrimSuffix(plain.String(), "\n")})
		}
		text.Reset()
		plain.Reset()
		open, size = Prose, 0
	}
	for _, whole := range lines {
		for _, line := range d.fit(joined(whole)) {
			if strings.TrimSpace(line.Plain()) == "" {
				blanks = append(blanks, Line{Block: line.Block})
				continue
			}
			added := d.write(open, append(blanks, line))
			if plain.Len() == 0 || size+d.Size(added+d.Around[line.Block][1]) > d.Limit {
				flush()
				added, blanks = d.write(Prose, []Line{line}), nil
			}
			text.WriteString(added)
			plain.WriteString(strings.Repeat("\n", len(blanks)) + line.Plain() + "\n")
			open, size, blanks = line.Block, size+d.Size(added), nil
		}
	}
	flush()
	return messages
}

func (d Dialect) closed(text string, open Block) string {
	return strings.TrimSuffix(text+d.Around[open][1], "\n")
}

// write formats lines that follow the block open. It does not close the block of the last line.
func (d Dialect) write(open Block, lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		if line.Block != open {
			text.WriteString(d.Around[open][1] + d.Around[line.Block][0])
		}
		text.WriteString(d.Line(line))
		open = line.Block
	}
	return text.String()
}

// joined merges neighbouring spans of the same style. The parser splits text at every character that might be markup.
func joined(line Line) Line {
	merged := Line{Block: line.Block}
	for rest := line.Spans; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(s Span) bool { return s.Style != rest[0].Style })
		if end < 0 {
			end = len(rest)
		}
		merged.Spans, rest = append(merged.Spans, Span{Line{Spans: rest[:end]}.Plain(), rest[0].Style}), rest[end:]
	}
	return merged
}

// fit halves a line until each part fits a message of its own.
func (d Dialect) fit(line Line) []Line {
	plain := line.Plain()
	if len(plain) <= utf8.UTFMax || len(plain)/utf8.UTFMax <= d.Limit && d.Size(d.write(Prose, []Line{line})+d.Around[line.Block][1]) <= d.Limit {
		return []Line{line}
	}
	at := len(plain) / 2
	if space := strings.LastIndexByte(plain[:at], ' '); space > at/2 {
		at = space + 1
	}
	for at > 1 && !utf8.RuneStart(plain[at]) {
		at--
	}
	for !utf8.RuneStart(plain[at]) {
		at++
	}
	head, tail := Line{Block: line.Block}, Line{Block: line.Block}
	for _, span := range line.Spans {
		cut := min(max(at, 0), len(span.Text))
		if at -= len(span.Text); cut > 0 {
			head.Spans = append(head.Spans, Span{span.Text[:cut], span.Style})
		}
		if cut < len(span.Text) {
			tail.Spans = append(tail.Spans, Span{span.Text[cut:], span.Style &^ Link})
		}
	}
	return append(d.fit(head), d.fit(tail)...)
}
