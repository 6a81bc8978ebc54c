// Package mdparser parses Markdown as models write it.
package mdparser

import (
	"bytes"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// New returns a parser for only the Markdown that cannot be confused with code, paths and arithmetic. So it has no HTML
// (Vec<T>), no link definitions ([ERROR]: disk-full), no underscores (__init__) and no tildes (~5 to ~10).
func New() parser.Parser {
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
	if parts == nil || block.PrecendingCharacter() == '!' || !Showable(parts[2]) {
		return nil
	}
	link := ast.NewLink()
	link.Destination = parts[2]
	link.AppendChild(link, ast.NewTextSegment(text.NewSegment(at.Start+1, at.Start+1+len(parts[1]))))
	block.Advance(len(parts[0]))
	return link
}

// Showable reports whether an address can be printed as it is.
func Showable(address []byte) bool {
	_, err := url.Parse(string(address))
	return err == nil && !bytes.ContainsRune(address, '\\')
}
