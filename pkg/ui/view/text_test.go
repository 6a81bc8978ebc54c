package view

import (
	"fmt"
	"strings"
	"testing"
)

// outline writes nodes as tag(children).
func outline(nodes []any) (text string) {
	for _, node := range nodes {
		if e, ok := node.(element); ok {
			node = fmt.Sprintf("%s%s(%s)", e.Tag, e.Number, outline(e.Children))
		}
		text += fmt.Sprint(node)
	}
	return text
}

func TestMarkdownLosesNothingThatAModelWrote(t *testing.T) {
	for reply, want := range map[string]string{
		"a **b** `c*d`\ne":                  "p(a strong(b) code(c*d)\ne)",
		"3. x\n7. y":                        "ol(li3(x)li7(y))",
		"1. x\n1. y":                        "ol(li(x)li(y))",
		"- old\n+ new":                      "ul(li(old))ul(li(+ new))",
		"make \\\nall":                      "p(make \\\nall)",
		"Vec<T> in src/**/*.go, __init__":   "p(Vec<T> in src/**/*.go, __init__)",
		"[x](https://a.test) ![y](b.png)":   "p(span(xsmall( (https://a.test))) ![y](b.png))",
		"|a|\n|-|\n|`x\\|y`|":               "table(tr(th(a))tr(td(code(x|y))))",
		"```go title: a.go\nx\n```":         "pre(go title: a.go\nx)",
		"{\n  \"a\": \"*b*\"\n}":            "pre({\n  \"a\": \"*b*\"\n})",
		"42.":                               "",
		strings.Repeat("> ", 100) + "deep":  "",
		strings.Repeat("- ", 20000) + "far": "",
	} {
		if got := outline(markdown(reply)); got != want {
			t.Errorf("%.40q gives %q, not %q", reply, got, want)
		}
	}
}

func TestALongTextIsCutAroundThePhrase(t *testing.T) {
	filler := strings.Repeat("é ", maxText)
	for _, text := range []string{"The\r\nNeedle " + filler, filler + "The\r\nNeedle " + filler, filler + "The \x1b[1mNeedle"} {
		shown := readable(text, "the needle")
		if !containsPhrase(shown, "the needle") || len([]rune(shown)) > maxText+200 || !strings.Contains(shown, "command line") {
			t.Errorf("%d bytes gave %d: %.80q", len(text), len(shown), shown)
		}
	}
}

func TestArgumentsAreShownAsTheModelGaveThem(t *testing.T) {
	for args, want := range map[string]string{
		`{"command": "a\nb", "1": [2]}`:        "command: a\nb\n1: [2]",
		`{"id": 12345678901234567891}`:         "id: 12345678901234567891",
		`{"command": "rm x", "command": "ls"}`: "command: rm x\ncommand: ls",
		`"ls"`:                                 `"ls"`,
		`{"command": "cut`:                     `{"command": "cut`,
	} {
		if got := readableArgs(args, ""); got != want {
			t.Errorf("%s gives %q, not %q", args, got, want)
		}
	}
	if long := readableArgs(`{"text": "`+strings.Repeat(`a\n`, maxText)+`"}`, ""); !strings.HasPrefix(long, "text: a\na\n") {
		t.Errorf("a long one gives %.40q", long)
	}
}
