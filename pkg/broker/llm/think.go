package llm

import "strings"

const (
	openThink, closeThink = "<think>", "</think>"
	blanks                = " \t\r\n"
	// maxOpening is the most content that is held back to see whether it opens with the tag.
	maxOpening = 64
)

// thinkTag parts the reasoning that a server leaves at the start of a reply's content from the answer.
// Anywhere else, the tag is text.
type thinkTag struct {
	place tagPlace
	// pending may be the start of a tag, which can come in pieces.
	pending string
	// whole is the content as it came, if it opened with the tag.
	whole strings.Builder
}

type tagPlace int

const (
	beforeTag tagPlace = iota
	insideTag
	afterTag
	inAnswer
)

func (t *thinkTag) add(c *collector, piece string) {
	text := t.pending + piece
	t.pending = ""
	if t.whole.Len() > 0 {
		c.keep(&t.whole, piece)
	}
	if t.place == beforeTag {
		opening := strings.TrimLeft(text, blanks)
		switch rest, opens := strings.CutPrefix(opening, openThink); {
		case opens:
			c.keep(&t.whole, text)
			t.place, text = insideTag, rest
		case strings.HasPrefix(openThink, opening) && len(text) < maxOpening:
			t.pending = text
			return
		default:
			t.place = inAnswer
		}
	}
	if t.place == insideTag {
		thought, rest, closed := strings.Cut(text, closeThink)
		if at := strings.LastIndexByte(thought, '<'); !closed && at >= 0 && strings.HasPrefix(closeThink, thought[at:]) {
			thought, t.pending = thought[:at], thought[at:]
		}
		c.think(thought)
		if !closed {
			return
		}
		t.place, text = afterTag, rest
	}
	if t.place == afterTag {
		if text = strings.TrimLeft(text, blanks); text == "" {
			return
		}
		t.place = inAnswer
	}
	c.say(text)
}

// flush gives up what turned out to be no tag.
func (t *thinkTag) flush(c *collector) {
	if t.place == insideTag {
		c.think(t.pending)
	} else {
		c.say(t.pending)
	}
}
