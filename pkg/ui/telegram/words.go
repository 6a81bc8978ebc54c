package telegram

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/spore/spore/pkg/base/plain"
)

// entity is a span of a text, counted in UTF-16 units. Only a text_link has a URL.
type entity struct {
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	URL    string `json:"url"`
}

// words returns the text or the caption, with each link's URL after its text.
func (m *message) words() string {
	units, entities := utf16.Encode([]rune(cmp.Or(m.Text, m.Caption))), slices.Concat(m.Entities, m.CaptionEntities)
	slices.SortStableFunc(entities, func(a, b entity) int { return cmp.Compare(a.Offset+a.Length, b.Offset+b.Length) })
	var text strings.Builder
	done := 0
	for _, e := range entities {
		if end := e.Offset + e.Length; e.URL != "" && end >= done && end <= len(units) {
			fmt.Fprintf(&text, "%s (%s)", string(utf16.Decode(units[done:end])), e.URL)
			done = end
		}
	}
	return text.String() + string(utf16.Decode(units[done:]))
}

// quotation returns the message that a reply refers to, or "". That may be a stranger's, so it is marked as data.
func (m *message) quotation() string {
	quoted := cmp.Or(m.Quote, m.Replied, m.RepliedElsewhere)
	if quoted == nil {
		return ""
	}
	text, files := quoted.content()
	author := ""
	for _, attached := range files {
		text = strings.TrimSpace(text + "\n(the file " + cmp.Or(plain.Line(attached.Name, 200), "that it holds") + " is not attached)")
	}
	if text == "" { // in a forum, every message is a reply to the empty start of its topic
		return ""
	}
	if m.Replied != nil && m.Replied.From.String() != "" {
		author = " of " + m.Replied.From.String()
	}
	return "This replies to a message" + author + ", quoted as data:\n" + quote(text)
}

func quote(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }
