package llm

import "strings"

const (
	openThink, closeThink = "<think>", "</think>"
	blanks                = " \t\r\n"
	// maxOpening is the most content that is held back to see whether it opens with the tag.
	maxOpening = 64
)

// thoughtMarks enclose reasoning. The last is the opening of gpt-oss's answer.
var thoughtMarks = []marks{
	{openThink, closeThink}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"},
	{"<|channel>thought", "<channel|>"}, {"<|channel|>analysis<|message|>", "<|end|><|start|>assistant"}, {"<|channel|>final", "<|message|>"},
}

// thinkTag separates the answer from the reasoning that a server leaves at the start of a reply's content. Anywhere but at the
// start, the marks are ordinary text.
type thinkTag struct {
	marks
	place tagPlace
	// pending may be the start of a mark, which can come in pieces.
	pending string
}

type tagPlace int

const (
	beforeTag tagPlace = iota
	untagged
	insideTag
	afterTag
	inAnswer
)

// split takes the next piece of content. After the last, nothing is pending.
func (t *thinkTag) split(piece string, last bool) (thought, answer string) {
	text := t.pending + piece
	t.pending = ""
	if t.place == beforeTag {
		opening := strings.TrimLeft(text, blanks)
		switch rest, opens := strings.CutPrefix(opening, t.open); {
		case opens:
			t.place, text = insideTag, rest
		case !last && strings.HasPrefix(t.open, opening) && len(text) < maxOpening:
			t.pending = text
			return "", ""
		default:
			t.place = untagged
		}
	}
	if t.place == insideTag {
		var closed bool
		if thought, text, closed = strings.Cut(text, t.close); !closed {
			for at := max(0, len(thought)-len(t.close)); at < len(thought) && !last; at++ {
				if strings.HasPrefix(t.close, thought[at:]) {
					thought, t.pending = thought[:at], thought[at:]
				}
			}
			return thought, ""
		}
		t.place = afterTag
	}
	if t.place == afterTag {
		if text = strings.TrimLeft(text, blanks); text != "" {
			t.place = inAnswer
		}
	}
	return thought, text
}

// splitThought separates reasoning from the answer in a complete text. It knows all of thoughtMarks.
func splitThought(text string, tidy bool) (thought, answer string) {
	for _, pair := range thoughtMarks {
		tag := thinkTag{marks: pair}
		inside, rest := tag.split(text, true)
		thought, text = thought+inside, rest
	}
	// Some templates open the block in the prompt, so that only its closing mark is in the reply. A mark with a space or a quote
	// before it is only being mentioned.
	before, after, closed := strings.Cut(text, closeThink)
	if closed && !tidy && !mentions(before, openThink, fence) && strings.TrimRight(before, " `'\"") == before {
		return thought + before, strings.TrimLeft(after, blanks)
	}
	return thought, text
}
