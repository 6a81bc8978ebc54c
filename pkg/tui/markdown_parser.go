package tui

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/spore/spore/pkg/base/mdparser"
)

// literal returns a node that Glamour prints as exactly these words. Glamour treats backslashes as escapes.
func (t *typesetter) literal(words string) *ast.Text {
	start := len(t.source)
	t.source = append(t.source, strings.ReplaceAll(words, `\`, `\\`)...)
	return ast.NewTextSegment(text.NewSegment(start, len(t.source)))
}

// restore puts back the characters that the parser treated as markup, but that may have been meant literally.
func (t *typesetter) restore(parent ast.Node, inTable bool) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node.Kind() != ast.KindCodeSpan {
			t.restore(node, inTable || node.Kind() == gfm.KindTable)
		}
		switch n := node.(type) {
		case *ast.Text:
			words := string(n.Segment.Value(t.source))
			if inTable {
				words = strings.ReplaceAll(words, `\|`, "|")
			}
			if n.HardLineBreak() && t.source[n.Segment.Stop] == '\\' {
				words += `\`
			}
			n.Segment = t.literal(words).Segment
		case *ast.List:
			t.signed = t.signed || n.Marker == '+'
		case *ast.Emphasis:
			if n.Level == 1 { // keep the asterisks: *test* may be a pattern, and not emphasis
				n.InsertBefore(n, n.FirstChild(), t.literal("*"))
				n.AppendChild(n, t.literal("*"))
			}
		case *ast.AutoLink:
			if label := n.Label(t.source); !bytes.Equal(label, n.URL(t.source)) || !mdparser.Showable(label) {
				node = t.literal(string(label))
				parent.ReplaceChild(parent, n, node)
			}
		}
	}
}

// fenceLanguage matches the language after a code fence, which is the only word that a styled block may leave out.
var fenceLanguage = regexp.MustCompile("(?m)(```|~~~) *[\\w+#.-]+ *$")

// showsAll reports whether the lines contain every letter and digit of their source. A table, for example, drops the cells
// past its header's count.
func showsAll(lines []string, source string) bool {
	missing := map[rune]int{}
	for _, r := range fenceLanguage.ReplaceAllString(strings.ReplaceAll(source, "[X]", ""), "") {
		missing[r]++
	}
	for _, r := range ansi.Strip(strings.Join(lines, "")) {
		missing[r]--
	}
	for r, count := range missing {
		if count > 0 && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return false
		}
	}
	return true
}
