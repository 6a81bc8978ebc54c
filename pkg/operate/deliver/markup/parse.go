// Package markup turns the Markdown that a model wrote into messages that a service shows well.
//
//	for _, message := range dialect.Render(markup.Parse(answer)) { ... }
//
// Parse gives lines of styled text, which every service can show. A Dialect writes those in one service's syntax, and
// packs them into messages that fit its limit. A link always shows where it leads, and no image is embedded.
package markup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/spore/spore/pkg/base/mdparser"
	"github.com/spore/spore/pkg/base/plain"
)

const maxIndent = 16

// Style is a set of text styles.
type Style uint8

// The styles. The text of a Link is its URL.
const (
	Bold Style = 1 << iota
	Italic
	Code
	Link
)

// Block is what a line is part of.
type Block uint8

// The blocks.
const (
	Prose Block = iota
	Quote
	Preformatted
)

// Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Line is one line of the text. A blank one has no spans.
type Line struct {
	Block Block
	Spans []Span
}

// Plain is the line with no styles.
func (l Line) Plain() string {
	var all strings.Builder
	for _, span := range l.Spans {
		all.WriteString(span.Text)
	}
	return all.String()
}

// Parse reads Markdown. Line breaks stay where the model put them, as people expect in a chat.
func Parse(source string) []Line {
	source = plain.Text(source)
	r := reader{source: []byte(source)}
	if mdparser.Affordable(source) {
		r.blocks(mdparser.New().Parse(text.NewReader(r.source)), place{}, true)
	}
	if !slices.ContainsFunc(r.lines, func(line Line) bool { return strings.TrimSpace(line.Plain()) != "" }) {
		return Literal(source) // the source is too costly to parse, or is nothing but markup
	}
	return r.lines
}

// Literal returns the lines of a text without interpreting any Markdown.
func Literal(source string) []Line {
	var r reader
	r.literal(plain.Text(source), Prose)
	return r.lines
}

type reader struct {
	source []byte
	lines  []Line
	// marker is the bullet or the number that the next line begins with.
	marker string
}

// place is where in the document a block lies.
type place struct {
	block  Block
	indent int
	cell   bool
}

func (r *reader) blocks(parent ast.Node, at place, spaced bool) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if spaced && node != parent.FirstChild() {
			r.lines = append(r.lines, Line{Block: at.block})
		}
		r.block(node, at)
	}
}

func (r *reader) block(node ast.Node, at place) {
	switch n := node.(type) {
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		r.code(n, at)
	case *ast.Blockquote:
		at.block = Quote
		r.blocks(n, at, true)
	case *ast.List:
		r.list(n, at)
	case *gfm.Table:
		r.table(n, at)
	case *ast.ThematicBreak:
		r.begin(at)
		r.add("———", 0)
	case *ast.Heading:
		r.begin(at)
		r.inlines(n, at, Bold)
	default:
		r.begin(at)
		r.inlines(n, at, 0)
	}
}

func (r *reader) code(node ast.Node, at place) {
	if r.marker != "" {
		r.begin(at)
	}
	// One word after the fence names a language, and is dropped. Anything longer is kept as text.
	if fenced, ok := node.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
		if info := string(fenced.Info.Value(r.source)); strings.ContainsAny(info, " /:") {
			r.literal(info, at.block)
		}
	}
	r.literal(string(node.Lines().Value(r.source)), Preformatted)
}

func (r *reader) literal(lines string, block Block) {
	for line := range strings.Lines(lines) {
		r.lines = append(r.lines, Line{Block: block})
		r.add(strings.TrimSuffix(line, "\n"), 0)
	}
}

func (r *reader) list(list *ast.List, at place) {
	inner, number := at, list.Start
	inner.indent = min(at.indent+2, maxIndent)
	for item := list.FirstChild(); item != nil; item, number = item.NextSibling(), number+1 {
		if r.marker != "" { // the enclosing item begins with this list
			r.begin(at)
		}
		switch {
		case list.IsOrdered():
			r.marker = fmt.Sprintf("%s%c ", r.number(item, number), list.Marker)
		case list.Marker == '+': // keep the +, which may be a sign, as in a diff
			r.marker = "+ "
		default:
			r.marker = "• "
		}
		if r.blocks(item, inner, false); r.marker != "" {
			r.begin(inner)
		}
	}
}

// number returns the number that an item was written with, because "7." after "3." may be an issue or a rank. Only items
// written as "1." are renumbered.
func (r *reader) number(item ast.Node, counted int) string {
	start := min(max(item.Pos(), 0), len(r.source))
	written := strings.TrimLeft(string(r.source[start:min(start+20, len(r.source))]), " \t")
	written = written[:len(written)-len(strings.TrimLeft(written, "0123456789"))]
	if written == "1" {
		written = ""
	}
	return cmp.Or(written, fmt.Sprint(counted))
}

// begin starts a line.
func (r *reader) begin(at place) {
	if r.marker != "" {
		at.indent = max(at.indent-2, 0)
	}
	r.lines = append(r.lines, Line{Block: at.block})
	// Services drop ordinary spaces at the start of a line, or take them for code.
	r.add(strings.Repeat("\u00a0", at.indent)+r.marker, 0)
	r.marker = ""
}

func (r *reader) add(text string, style Style) {
	if text != "" {
		line := &r.lines[len(r.lines)-1]
		line.Spans = append(line.Spans, Span{text, style})
	}
}

// inCell undoes the escapes that a table's syntax requires in its cells.
var inCell = strings.NewReplacer(`\|`, "|", "<br>", " ", "<br/>", " ", "<br />", " ")

func (r *reader) inlines(parent ast.Node, at place, style Style) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			r.text(n, at, style)
		case *ast.CodeSpan:
			r.inlines(n, at, Code)
		case *ast.Emphasis:
			r.inlines(n, at, style|[]Style{Italic, Bold}[n.Level-1])
		case *ast.AutoLink:
			if label := string(n.Label(r.source)); strings.HasPrefix(label, "http") && n.AutoLinkType == ast.AutoLinkURL {
				r.add(label, Link)
			} else {
				r.add(label, style)
			}
		case *ast.Link:
			r.link(n, at, style)
		case *gfm.TaskCheckBox:
			r.add(map[bool]string{false: "☐ ", true: "☑ "}[n.IsChecked], 0)
		default:
			r.inlines(n, at, style)
		}
	}
}

func (r *reader) text(n *ast.Text, at place, style Style) {
	words := string(n.Value(r.source))
	if at.cell {
		words = inCell.Replace(words)
	}
	if n.HardLineBreak() && slices.Equal(r.source[n.Segment.Stop:min(n.Segment.Stop+1, len(r.source))], []byte{'\\'}) {
		words += `\` // keep the backslash, which may continue a shell command
	}
	r.add(strings.ReplaceAll(words, "\n", " "), style)
	if n.SoftLineBreak() || n.HardLineBreak() {
		r.begin(at)
	}
}

func (r *reader) link(n *ast.Link, at place, style Style) {
	words := r.spansOf(n, at, style)
	if words.Plain() == string(n.Destination) {
		r.add(string(n.Destination), Link)
		return
	}
	// The parser leaves a link's text unparsed, and that text is often one name in backquotes or in bold.
	label := words.Plain()
	for mark, marked := range map[string]Style{"`": Code, "**": style | Bold} {
		if parts := strings.Split(words.Plain(), mark); len(parts) == 3 && parts[0]+parts[2] == "" {
			label, style = parts[1], marked
		}
	}
	r.add(label, style)
	r.add(" (", 0)
	r.add(string(n.Destination), Link)
	r.add(")", 0)
}

// spansOf returns the spans inside a node that does not cross a line break.
func (r *reader) spansOf(node ast.Node, at place, style Style) Line {
	inner := reader{source: r.source, lines: []Line{{}}}
	inner.inlines(node, at, style)
	return inner.lines[0]
}
