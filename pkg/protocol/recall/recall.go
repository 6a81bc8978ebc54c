// Package recall is what $SPORE_RECALL asks the runner, and how a hit is shown. It links no database.
package recall

import (
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/protocol/message"
)

// Method takes a Query and gives a Found.
const Method = "recall"

// queryEdge is how many characters of each end of a long text make up its query.
const queryEdge = 1000

// Query is a search for any text. Limit, unless it is zero, lowers the number of hits that the definition allows.
type Query struct {
	Text  string `json:"text"`
	Limit int    `json:"limit,omitempty"`
}

// Hit is one passage. Its Anchor is FILE:LINE or transcript:ENTRY.
type Hit struct {
	Anchor string  `json:"anchor"`
	Score  float64 `json:"score"`
	Text   string  `json:"text"`
}

// Found is the hits, best first, and what kept the search from being complete.
type Found struct {
	Hits     []Hit    `json:"hits"`
	Problems []string `json:"problems,omitempty"`
}

// String is one line that begins with the anchor, so that no passage can pass for another, or for spore's own words.
func (h Hit) String() string {
	line := h.Anchor + ": " + h.Text
	return plain.Line(line, len(line))
}

// Within returns the leading hits that fit in a number of tokens.
func Within(hits []Hit, tokens int64) []Hit {
	for i, hit := range hits {
		if tokens -= message.Tokens(hit.String()) + 1; tokens < 0 {
			return hits[:i]
		}
	}
	return hits
}

// Shorten keeps the two ends of a long text. A request is usually written before or after any pasted material.
func Shorten(text string) string {
	if head := plain.Head(text, 2*queryEdge); head == text {
		return text
	}
	return plain.Head(text, queryEdge) + "\n" + plain.Tail(text, queryEdge)
}
