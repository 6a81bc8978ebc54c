package tui

import (
	"bytes"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdownParser knows only the Markdown that is not also how code, paths and sums are written. So it has no HTML (Vec<T>),
// no link definitions ([ERROR]: disk-full), no underscores (__init__) and no tildes (~5 to ~10).
func markdownParser() parser.Parser {
	return goldmark.New(goldmark.WithExtensions(extension.Table, extension.TaskList, extension.Linkify), goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool {
			return reflect.TypeOf(p.Value) == reflect.TypeOf(parser.NewHTMLBlockParser())
		})...),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(webLinks{}, 200), util.Prioritized(emphasisParser{}, 500)),
	))).Parser()
}

// emphasisParser parses emphasis only around whole words, which leaves 2**8 and src/**/*.go alone.
type emphasisParser struct{}

func (emphasisParser) Trigger() []byte { return []byte{'*'} }

func (emphasisParser) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	run, ok := parser.NewEmphasisParser().Parse(parent, block, pc).(*parser.Delimiter)
	if !ok {
		return nil
	}
	rest, _ := block.PeekLine()
	after, _ := utf8.DecodeRune(rest)
	outside := func(r rune, punctuation string) bool {
		return unicode.IsSpace(r) || r >= utf8.RuneSelf || strings.ContainsRune(punctuation, r)
	}
	run.CanOpen = run.CanOpen && outside(before, `(["'|`) && !strings.ContainsRune("/.", after)
	run.CanClose = run.CanClose && outside(after, `()]"'|.,:;!?-`) && before != '/'
	return run
}

// webLinks parses [words](address) only for an address on the web, which leaves handlers[name](request) alone.
type webLinks struct{}

var webLink = regexp.MustCompile(`^\[([^\[\]\\]+)\]\((https?://[^\s()\\]+)\)`)

func (webLinks) Trigger() []byte { return []byte{'['} }

func (webLinks) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, at := block.PeekLine()
	parts := webLink.FindSubmatch(line)
	if parts == nil || block.PrecendingCharacter() == '!' || !showable(parts[2]) {
		return nil
	}
	link := ast.NewLink()
	link.Destination = parts[2]
	link.AppendChild(link, ast.NewTextSegment(text.NewSegment(at.Start+1, at.Start+1+len(parts[1]))))
	block.Advance(len(parts[0]))
	return link
}

// showable reports whether Glamour would print an address as it is.
func showable(address []byte) bool {
	_, err := url.Parse(string(address))
	return err == nil && !bytes.ContainsRune(address, '\\')
}

// literal is a node that Glamour, which takes backslashes for escapes, prints as these words.
func (t *typesetter) literal(words string) *ast.Text {
	start := len(t.source)
	t.source = append(t.source, strings.ReplaceAll(words, `\`, `\\`)...)
	return ast.NewTextSegment(text.NewSegment(start, len(t.source)))
}

// restore puts back the characters that parsing took for markup, and that may have been meant.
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
			if n.Level == 1 { // nothing tells *test* the pattern from *test* the word
				n.InsertBefore(n, n.FirstChild(), t.literal("*"))
				n.AppendChild(n, t.literal("*"))
			}
		case *ast.AutoLink:
			if label := n.Label(t.source); !bytes.Equal(label, n.URL(t.source)) || !showable(label) {
				node = t.literal(string(label))
				parent.ReplaceChild(parent, n, node)
			}
		}
	}
}

// fenceLanguage is the one word that a block may leave out.
var fenceLanguage = regexp.MustCompile("(?m)(```|~~~) *[\\w+#.-]+ *$")

// showsAll reports whether the lines have each letter and digit of their source. A table, for one, drops the cells past its header's.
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
