package tui

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	glamour "charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	// Past these, Markdown takes too long to lay out, and is shown as it was written.
	maxMarkdownBytes = 32 << 10
	maxMarkdownDepth = 16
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
	safe := []byte(strings.ReplaceAll(clean(source), "&", ampersand))
	engine := markdownEngine(max(width, 10))
	document := engine.Parser().Parse(text.NewReader(safe))
	var styled strings.Builder
	if deeperThan(document, maxMarkdownDepth) || engine.Renderer().Render(&styled, safe, document) != nil {
		return wrap(normal, source, width)
	}
	shown := hyperlink.ReplaceAllString(strings.ReplaceAll(styled.String(), ampersand, "&"), "")
	var lines []string
	for line := range strings.SplitSeq(shown, "\n") {
		used := ansi.StringWidth(strings.TrimRight(ansi.Strip(line), " "))
		switch {
		case used > 0:
			lines = append(lines, strings.Split(ansi.Hardwrap(ansi.Truncate(line, used, "")+ansi.ResetStyle, max(width, 1), true), "\n")...)
		case len(lines) > 0:
			lines = append(lines, "")
		}
	}
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// markdownEngine is Glamour with a parser that knows no HTML. Its own drops whatever looks like a tag, as in Vec<T>.
func markdownEngine(width int) goldmark.Markdown {
	without := func(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
	}
	engine := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)))
	options := glamour.Options{WordWrap: width, Styles: markdownStyle(), PreserveNewLines: true, InlineTableLinks: true, ChromaFormatter: "terminal16"}
	engine.SetRenderer(renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(glamour.NewRenderer(options), 1))))
	return engine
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
	style.BlockQuote.IndentToken = new("│ ")
	style.List.LevelIndent = 2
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

// draft is a reply as it streams. Each finished paragraph is laid out once, so a long reply is no slower at its end.
type draft struct {
	text    strings.Builder
	width   int
	settled int
	lines   []string
}

func (d *draft) layout(width int) []string {
	if width != d.width {
		d.width, d.settled, d.lines = width, 0, nil
	}
	rest := d.text.String()[d.settled:]
	if end := paragraphsEnd(rest); end > 0 {
		d.lines = append(append(d.lines, markdown(rest[:end], width)...), "")
		d.settled, rest = d.settled+end, rest[end:]
	}
	return slices.Concat(d.lines, markdown(rest, width))
}

// paragraphsEnd is the offset of the last line that begins a block which nothing before it can be part of.
func paragraphsEnd(source string) (end int) {
	offset, fenced, afterBlank := 0, false, false
	for line := range strings.Lines(source) {
		trimmed := strings.TrimSpace(line)
		if afterBlank && !fenced && trimmed != "" && line[0] != ' ' && line[0] != '\t' {
			end = offset
		}
		if strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fenced = !fenced
		}
		offset, afterBlank = offset+len(line), trimmed == ""
	}
	return end
}
