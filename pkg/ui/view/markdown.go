package view

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/spore/spore/pkg/base/mdparser"
)

const maxMarkdownDepth = 24

// element is a part of a reply. Its children are strings and elements. The page builds only the tags that it knows.
type element struct {
	Tag string `json:"tag"`
	// Number is that of an item in an ordered list.
	Number   string `json:"number,omitempty"`
	Children []any  `json:"children,omitempty"`
}

// markdown parses a reply. It returns nil for one that is better shown as it is written.
func markdown(reply string) []any {
	if trimmed := strings.TrimSpace(reply); json.Valid([]byte(reply)) && strings.ContainsAny(trimmed[:1], "[{") {
		return []any{element{Tag: "pre", Children: []any{trimmed}}}
	}
	if reply == "" || !mdparser.Affordable(reply) {
		return nil
	}
	tree := markdownTree{source: []byte(reply)}
	nodes := tree.children(mdparser.New().Parse(text.NewReader(tree.source)), 0)
	if tree.tooDeep || strings.TrimSpace(wordsOf(nodes)) == "" {
		return nil
	}
	return nodes
}

type markdownTree struct {
	source  []byte
	tooDeep bool
}

func (t *markdownTree) children(parent ast.Node, depth int) (nodes []any) {
	t.tooDeep = t.tooDeep || depth > maxMarkdownDepth
	for node := parent.FirstChild(); node != nil && !t.tooDeep; node = node.NextSibling() {
		if node.Kind() == ast.KindTextBlock { // the words of an item in a tight list
			nodes = append(nodes, t.children(node, depth+1)...)
		} else {
			nodes = append(nodes, t.node(node, depth+1))
		}
	}
	return nodes
}

var (
	plainTags = map[ast.NodeKind]string{
		ast.KindParagraph: "p", ast.KindBlockquote: "blockquote", ast.KindThematicBreak: "hr", ast.KindCodeSpan: "code",
		gfm.KindTable: "table", gfm.KindTableHeader: "tr", gfm.KindTableRow: "tr",
	}
	// inCell undoes the escapes that a table's syntax requires in its cells.
	inCell     = strings.NewReplacer(`\|`, "|", "<br>", "\n", "<br/>", "\n", "<br />", "\n")
	itemNumber = regexp.MustCompile(`^\s*(\d+)[.)]`)
)

func (t *markdownTree) node(node ast.Node, depth int) any {
	made := element{Tag: plainTags[node.Kind()], Children: t.children(node, depth)}
	switch n := node.(type) {
	case *ast.Text:
		return t.text(n)
	case *ast.AutoLink:
		return string(n.Label(t.source))
	case *gfm.TaskCheckBox:
		return map[bool]string{false: "☐ ", true: "☑ "}[n.IsChecked]
	case *ast.Link: // links are not clickable, so show the address
		made.Tag, made.Children = "span", append(made.Children, element{Tag: "small", Children: []any{" (" + string(n.Destination) + ")"}})
	case *ast.Emphasis:
		made.Tag = []string{"em", "strong"}[n.Level-1]
	case *ast.Heading:
		made.Tag = fmt.Sprint("h", min(n.Level+2, 5)) // below the page's own headings
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		made.Tag, made.Children = "pre", []any{t.code(n)}
	case *ast.List:
		made.Tag = map[bool]string{false: "ul", true: "ol"}[n.IsOrdered()]
	case *ast.ListItem:
		made.Tag = "li"
		if list, ok := n.Parent().(*ast.List); ok && list.Marker == '+' { // keep the +, which may be a sign, as in a diff
			made.Children = append([]any{"+ "}, made.Children...)
		}
		// Keep the written number, because "7." after "3." may be an issue or a rank. Only items written as "1." are
		// renumbered.
		if number := itemNumber.FindSubmatch(t.source[max(n.Pos(), 0):]); number != nil && string(number[1]) != "1" {
			made.Number = string(number[1])
		}
	case *gfm.TableCell:
		made.Tag = map[bool]string{false: "td", true: "th"}[n.Parent().Kind() == gfm.KindTableHeader]
	}
	return made
}

func (t *markdownTree) text(n *ast.Text) string {
	words := string(n.Value(t.source))
	for parent := n.Parent(); parent != nil; parent = parent.Parent() {
		if parent.Kind() == gfm.KindTableCell {
			words = inCell.Replace(words)
		}
	}
	if n.HardLineBreak() && t.source[min(n.Segment.Stop, len(t.source)-1)] == '\\' {
		words += `\` // keep the backslash, which may continue a shell command
	}
	if n.SoftLineBreak() || n.HardLineBreak() {
		words += "\n"
	}
	return words
}

func (t *markdownTree) code(block ast.Node) string {
	code := strings.TrimSuffix(string(block.Lines().Value(t.source)), "\n")
	// One word after the fence names a language, and is dropped. Anything longer is kept as text.
	if fenced, ok := block.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
		if info := string(fenced.Info.Value(t.source)); strings.ContainsAny(info, " /:") {
			return info + "\n" + code
		}
	}
	return code
}

// wordsOf is the text that the page will show for some nodes.
func wordsOf(nodes []any) string {
	var words strings.Builder
	for _, node := range nodes {
		if inner, ok := node.(element); ok {
			node = wordsOf(inner.Children)
		}
		fmt.Fprint(&words, node)
	}
	return words.String()
}
