package tui

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	glamour "charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	// Past these, Markdown takes too long to lay out, and is shown as it was written.
	maxMarkdownBytes = 32 << 10
	maxMarkdownDepth = 16
	minMarkdownWidth = 8
	// ampersand, a noncharacter, stands in for &. Glamour decodes entities, even in code, and &#27; is an escape.
	ampersand = "\ufdd0"
)

// hyperlink matches the sequences that make a link clickable, and could make it lead elsewhere than it says.
var hyperlink = regexp.MustCompile("\x1b]8;[^\a\x1b]*(\a|\x1b\\\\)")

// markdown lays out a model's text. HTML in it stays text.
func markdown(source string, width int) []string {
	if len(source) > maxMarkdownBytes {
		return wrap(normal, source, width)
	}
	page := typesetter{[]byte(strings.ReplaceAll(clean(source), "&", ampersand))}
	document := markdownParser().Parse(text.NewReader(page.source))
	if deeperThan(document, maxMarkdownDepth) {
		return wrap(normal, source, width)
	}
	return page.children(document, width, true)
}

// markdownParser knows no HTML. Glamour's own drops whatever looks like a tag, as in Vec<T>.
func markdownParser() parser.Parser {
	without := func(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
	}
	return goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	))).Parser()
}

// typesetter hands Glamour one block at a time, since that would not hang a list's lines, and would stretch every table.
type typesetter struct{ source []byte }

func (t typesetter) children(parent ast.Node, width int, spaced bool) (lines []string) {
	for child := parent.FirstChild(); child != nil; child = parent.FirstChild() {
		parent.RemoveChild(parent, child)
		block := t.block(child, width)
		if spaced && len(lines) > 0 && len(block) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}

func (t typesetter) block(node ast.Node, width int) (lines []string) {
	switch node := node.(type) {
	case *ast.List:
		for item, no := node.FirstChild(), node.Start; item != nil; item, no = item.NextSibling(), no+1 {
			if !node.IsTight && len(lines) > 0 {
				lines = append(lines, "")
			}
			marker := markerOf(node, item, no)
			hanging := ansi.StringWidth(marker)
			body := t.children(item, width-hanging, !node.IsTight)
			lines = append(lines, hang(marker, strings.Repeat(" ", hanging), append(body, make([]string, max(1-len(body), 0))...))...)
		}
		return lines
	case *ast.Blockquote:
		return hang(paint(dim, "│ "), paint(dim, "│ "), t.children(node, width-2, true))
	case *gfm.Table:
		width = min(width, t.tableWidth(node))
	}
	return t.styled(node, max(width, minMarkdownWidth))
}

func markerOf(list *ast.List, item ast.Node, no int) string {
	marker := "• "
	if list.IsOrdered() {
		marker = strconv.Itoa(no) + ". "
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
func (t typesetter) tableWidth(table *gfm.Table) (width int) {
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

func (t typesetter) styled(node ast.Node, width int) (lines []string) {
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
