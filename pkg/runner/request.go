package runner

import (
	"strings"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/protocol/message"
)

// minQuoteTokens is how much of a request is repeated, however small the context.
const minQuoteTokens = 1_000

// request is what a run was asked to do. A compaction repeats any part of it that the compaction removes.
type request struct {
	// messages are all of the run's messages, since a later one amends the first more often than it replaces it.
	messages []quote
	schema   quote
}

type quote struct {
	entryNo int64
	text    string
}

// latest returns text as a quote of the entry that was just added.
func (c *conversation) latest(text string) quote { return quote{c.outline[len(c.outline)-1].No, text} }

// before repeats, under a heading, the parts of the request that precede an entry. Messages longer than about tokens lose their
// middle.
func (q request) before(entryNo, tokens int64) string {
	var texts []string
	for _, message := range q.messages {
		if message.entryNo < entryNo {
			texts = append(texts, message.text)
		}
	}
	text := strings.Join(texts, "\n\n"+notePrefix+"And then:\n")
	if size, room := message.Tokens(text), max(tokens, minQuoteTokens); size > room {
		edge := int(int64(utf8.RuneCountInString(text)) * room / size / 2)
		text = plain.Head(text, edge) + "\n" + notePrefix + "The middle is left out.\n" + plain.Tail(text, edge)
	}
	if q.schema.entryNo != 0 && q.schema.entryNo < entryNo {
		text += "\n\n" + q.schema.text
	}
	if text == "" {
		return ""
	}
	return requestHeading + text
}
