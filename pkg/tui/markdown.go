package tui

import (
	"regexp"
	"strings"

	glamour "charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/spore/spore/pkg/base/mdparser"
)

const (
	// Past these, Markdown takes too long to lay out, and is shown as it was written.
	maxMarkdownBytes = 32 << 10
	maxMarkdownDepth = 16
	minMarkdownWidth = 8
	// ampersand is a Unicode noncharacter that replaces & during layout. Glamour decodes entities, even in code, so &#27;
	// would become an escape character.
	ampersand = "\ufdd0"
)

// hyperlink matches the sequences that make a link clickable. They are removed, because a link could lead somewhere other
// than its text says.
var hyperlink = regexp.MustCompile("\x1b]8;[^\a\x1b]*(\a|\x1b\\\\)")

var itemNumber = regexp.MustCompile(`\d+[.)]`)

// markdown lays out a model's text. If styling would lose part of a block, that block is shown as it was written.
func markdown(source string, width int) []string {
	if len(source) > maxMarkdownBytes {
		return wrap(normal, source, width)
	}
	page := typesetter{source: []byte(strings.ReplaceAll(clean(source), "&", ampersand))}
	document := mdparser.New().Parse(text.NewReader(page.source))
	if deeperThan(document, maxMarkdownDepth) {
		return wrap(normal, source, width)
	}
	written := string(page.source)
	page.restore(document, false)
	var lines []string
	for node, start := document.FirstChild(), 0; node != nil; node = document.FirstChild() {
		end := len(written)
		if next := node.NextSibling(); next != nil {
			end = max(start, strings.LastIndexByte(written[:position(next)], '\n')+1)
		}
		document.RemoveChild(document, node)
		block := page.block(node, width)
		if !showsAll(block, written[start:end]) {
			block = wrap(normal, strings.ReplaceAll(written[start:end], ampersand, "&"), width)
		}
		lines, start = joinBlock(lines, block, true), end
	}
	return lines
}

// position returns an offset in a block's first line. For a table it uses the first cell, because the parser gives the table
// the position of the paragraph that it was cut from.
func position(block ast.Node) int {
	if block.Kind() == gfm.KindTable {
		if cell := block.FirstChild().FirstChild(); cell != nil && cell.Lines().Len() > 0 {
			return cell.Lines().At(0).Start
		}
	}
	return max(block.Pos(), 0)
}

func joinBlock(lines, block []string, spaced bool) []string {
	if spaced && len(lines) > 0 && len(block) > 0 {
		lines = append(lines, "")
	}
	return append(lines, block...)
}

// typesetter hands Glamour one block at a time. Given the whole text, Glamour would not indent a list's wrapped lines, and
// would stretch every table.
type typesetter struct {
	source []byte
	// signed says that some list has + for a bullet.
	signed bool
}

func (t *typesetter) children(parent ast.Node, width int, spaced bool) (lines []string) {
	for child := parent.FirstChild(); child != nil; child = parent.FirstChild() {
		parent.RemoveChild(parent, child)
		lines = joinBlock(lines, t.block(child, width), spaced)
	}
	return lines
}

func (t *typesetter) block(node ast.Node, width int) (lines []string) {
	switch node := node.(type) {
	case *ast.List:
		for item := node.FirstChild(); item != nil; item = item.NextSibling() {
			if !node.IsTight && len(lines) > 0 {
				lines = append(lines, "")
			}
			marker := t.marker(node, item)
			hanging := ansi.StringWidth(marker)
			body := t.children(item, width-hanging, !node.IsTight)
			lines = append(lines, hangingIndent(marker, strings.Repeat(" ", hanging), append(body, make([]string, max(1-len(body), 0))...))...)
		}
		return lines
	case *ast.Blockquote:
		return hangingIndent(paint(dim, "│ "), paint(dim, "│ "), t.children(node, width-2, true))
	case *gfm.Table:
		width = min(width, t.tableWidth(node))
	}
	return t.styled(node, max(width, minMarkdownWidth))
}

// marker returns a list item's bullet. It keeps the item's own number, and keeps + and - in what may be a diff or a list of
// pros and cons.
func (t *typesetter) marker(list *ast.List, item ast.Node) string {
	marker := "• "
	if list.IsOrdered() {
		marker = string(itemNumber.Find(t.source[max(item.Pos(), 0):])) + " "
	} else if list.Marker == '+' || list.Marker == '-' && t.signed {
		marker = string(list.Marker) + " "
	}
	if item.HasChildren() {
		if box, ok := item.FirstChild().FirstChild().(*gfm.TaskCheckBox); ok && box.IsChecked {
			marker += "[x] "
		} else if ok {
			marker += "[ ] "
		}
	}
	return marker
}

// tableWidth is enough for no cell to wrap.
func (t *typesetter) tableWidth(table *gfm.Table) (width int) {
	const padding = 3
	columns := make([]int, len(table.Alignments))
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		for cell, i := row.FirstChild(), 0; cell != nil && i < len(columns); cell, i = cell.NextSibling(), i+1 {
			columns[i] = max(columns[i], ansi.StringWidth(string(cell.Lines().Value(t.source))))
		}
	}
	for _, column := range columns {
		width += column + padding
	}
	return width
}

func (t *typesetter) styled(node ast.Node, width int) (lines []string) {
	document := ast.NewDocument()
	document.AppendChild(document, node)
	options := glamour.Options{WordWrap: width, Styles: markdownStyle(), PreserveNewLines: true, InlineTableLinks: true, ChromaFormatter: "terminal16"}
	var styled strings.Builder
	if err := renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(glamour.NewRenderer(options), 1))).Render(&styled, t.source, document); err != nil {
		return wrap(red, "this cannot be shown: "+err.Error(), width)
	}
	shown := hyperlink.ReplaceAllString(strings.ReplaceAll(styled.String(), ampersand, "&"), "")
	for line := range strings.SplitSeq(shown, "\n") {
		if used := ansi.StringWidth(strings.TrimRight(ansi.Strip(line), " ")); used > 0 {
			lines = append(lines, strings.Split(ansi.Hardwrap(ansi.Truncate(line, used, "")+ansi.ResetStyle, width, true), "\n")...)
		} else if len(lines) > 0 {
			lines = append(lines, "")
		}
	}
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func deeperThan(node ast.Node, depth int) bool {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if depth == 0 || deeperThan(child, depth-1) {
			return true
		}
	}
	return false
}

func markdownStyle() glamour.StyleConfig {
	colour := func(name string) glamour.StylePrimitive { return glamour.StylePrimitive{Color: &name} }
	on := new(true)
	style := styles.ASCIIStyleConfig
	style.Document = glamour.StyleBlock{}
	style.Heading.Bold, style.Heading.Color = on, new("6")
	style.H1.Prefix, style.H1.Underline, style.H2.Prefix, style.H3.Prefix = "", on, "", ""
	style.Strong, style.Emph = glamour.StylePrimitive{Bold: on}, glamour.StylePrimitive{Italic: on}
	style.Link = glamour.StylePrimitive{Underline: on}
	style.HorizontalRule.Format = "\n────────\n"
	style.Table.CenterSeparator, style.Table.ColumnSeparator, style.Table.RowSeparator = new("┼"), new("│"), new("─")
	style.Code.StylePrimitive = colour("6")
	// Chroma maps each of these to the nearest of the terminal's sixteen colours.
	style.CodeBlock.Chroma = &glamour.Chroma{
		Keyword: colour("#7f007f"), KeywordType: colour("#007f7f"), NameFunction: colour("#007f7f"), NameTag: colour("#007f7f"),
		LiteralString: colour("#007f00"), LiteralNumber: colour("#7f7fe0"), Comment: glamour.StylePrimitive{Italic: on, Color: new("#555555")},
		GenericInserted: colour("#007f00"), GenericDeleted: colour("#7f0000"),
	}
	return style
}
