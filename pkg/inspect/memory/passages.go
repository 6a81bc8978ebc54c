package memory

import (
	"strings"
	"unicode/utf8"
)

const (
	maxPassage = 600
	maxHeading = 160
)

// passage is the unit of search: a paragraph or a part of one, preceded by its heading.
type passage struct {
	line int
	text string
}

// split cuts a file into passages. It stops soon after maxFilePassages, since each passage has a copy of its heading.
func split(lines []string) (passages []passage) {
	var heading, open passage
	var code fence
	headingUsed := true
	end := func() {
		if open.text != "" {
			open.text = strings.TrimPrefix(heading.text+"\n"+open.text, "\n")
			passages, open, headingUsed = append(passages, open), passage{}, true
		}
	}
	endSection := func() {
		if end(); !headingUsed {
			passages = append(passages, heading)
		}
	}
	for i, line := range lines {
		if len(passages) > maxFilePassages {
			break
		}
		inCode := code.holds(line)
		switch line = strings.TrimSpace(line); {
		case line == "":
			end()
		case !inCode && line[0] == '#' && strings.HasPrefix(strings.TrimLeft(line, "#"), " ") && len(line) <= maxHeading:
			endSection()
			heading, headingUsed = passage{i + 1, line}, false
		default:
			for line != "" {
				var piece string
				if piece, line = cut(line); len(open.text)+len(piece) >= maxPassage {
					end()
				}
				if open.text == "" {
					open = passage{i + 1, piece}
				} else {
					open.text += "\n" + piece
				}
			}
		}
	}
	endSection()
	return passages
}

// fence is the run of backticks or tildes that opened the present block of code, if there is one.
type fence string

// holds takes each line in turn, and reports whether it is code: fenced, or indented.
func (f *fence) holds(line string) bool {
	text := strings.TrimSpace(line)
	if *f != "" {
		if strings.HasPrefix(text, string(*f)) && strings.Trim(text, string(*f)) == "" {
			*f = ""
		}
		return true
	}
	text = strings.TrimLeft(text, "-*+.0123456789 ") // it may open an item of a list
	if strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~") {
		if info := strings.TrimLeft(text, text[:1]); !strings.Contains(info, text[:1]) {
			*f = fence(strings.TrimSuffix(text, info))
		}
	}
	return strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
}

// cut takes as much of a line as a passage holds, up to the end of a sentence or a word if one is near.
func cut(line string) (piece, rest string) {
	if len(line) <= maxPassage {
		return line, ""
	}
	end := maxPassage
	for end > maxPassage-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	for _, stop := range []string{". ", "。", " "} {
		if at := strings.LastIndex(line[:end], stop); at > maxPassage/2 {
			end = at + len(stop)
			break
		}
	}
	return strings.TrimSpace(line[:end]), strings.TrimSpace(line[end:])
}
