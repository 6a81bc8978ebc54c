package tui

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/spore"
)

func unstyled(lines []string) string { return ansi.Strip(strings.Join(lines, "\n")) }

func TestAnyTextFitsAndHoldsOnlyStyles(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := rapid.SampledFrom([]string{
		"word", " ", "\n", "\n\n", "\t", "\r", "日本語", "- ", "> ", "# ", "*", "~~", "`", "```\n", "| a | b |\n|-|-|\n", "<b>", "[a](http://b/", ")",
		"&", "#27;", "&#27;]0;x&#7;", "&#x9b;", "\x1b[2J", "\x1b]52;c;", "\x1b", "\a", "\u009b", "\xff", "\u202e", "@@ -1 +1 @@\n", "+", "diff ",
	})
	styles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	rapid.Check(t, func(t *rapid.T) {
		text, width := strings.Join(rapid.SliceOfN(pieces, 1, 40).Draw(t, "text"), ""), rapid.IntRange(40, 100).Draw(t, "width")
		tool := &call{Call: message.Call{Name: text, Args: text}, result: &message.Message{Text: text}, patch: text}
		for _, draw := range []drawing{drawReply(text), drawMessage(text, text), drawApproval(spore.Approval{Title: text}), tool.draw} {
			for _, line := range slices.Concat(draw(width, false), draw(width, true)) {
				bare := styles.ReplaceAllString(line, "")
				if plain.Text(bare) != bare || strings.ContainsAny(bare, "\n\t") || ansi.StringWidth(bare) > width {
					t.Fatalf("%q is no safe line of %d columns", line, width)
				}
			}
		}
	})
}

func TestMarkdownKeepsWhatWasWritten(t *testing.T) {
	for source, want := range map[string]string{
		"<div>\nhidden?\n</div>":            "<div>\nhidden?\n</div>",
		"- [x] done\n  - in\n-\n\n3. c":     "• [x] done\n      • in\n• \n\n3. c",
		"1. " + strings.Repeat("word ", 12): "1. " + strings.Repeat("word ", 10) + "word\n   word",
		"|a|bb|\n|-|-|\n|ccc|d|":            " a   │ bb\n─────┼─────\n ccc │ d",
		"`a &amp;&amp; b`":                  "a &amp;&amp; b",
		"```\nprintf '\\\\*'\n```":          "  printf '\\\\*'",
		strings.Repeat(">", 30) + " x":      strings.Repeat(">", 30) + " x",
	} {
		if got := unstyled(markdown(source, 60)); got != want {
			t.Errorf("%q is shown as %q, not %q", source, got, want)
		}
	}
}

func TestMarkdownTakesOnlySureMarkup(t *testing.T) {
	for _, source := range []string{
		"Sources:\n\n[1]: https://example.com/a", "[ERROR]: disk-full", "rm -rf build/*/tmp/*.o and 5*3*2", "ls *test* src/**/a/**/b",
		"2**8 or 3**2, f(**a, **b)", "__init__.py, _a_ and __all__", "~5 to ~10, ~a~ ~~b~~", `C:\a\.git \\host a\|b \*.go`, "make \\\nall",
		"handlers[name](request)", "[a](#b) ![c](d.png \"e\")", "Vec<std::string>", "www.example.com http://a.com/%zz me@example.com",
		"- old\n\n+ new", "5. a\n9. b", "1) a", "|a|b|\n|-|-|\n|c|d|lost|", "```rm -r a\nb\n```",
	} {
		if got := unstyled(markdown(source, 60)); got != source {
			t.Errorf("%q is shown as %q", source, got)
		}
	}
	for source, want := range map[string]string{
		"**Bold:** (**`a`**), **b**(1). ***c*** 是**重点**。":                                "Bold: (a), b(1). *c* 是重点。",
		"[the docs](https://example.com/a)":                                              "the docs https://example.com/a",
		"# A\n|a|b|\n|-|-|\n|c|d|e|\n\n- **f**":                                          "A\n\n|a|b|\n|-|-|\n|c|d|e|\n\n• f",
		"A\nb\n===\n**c**\n|a|\n|-|\n|b\\|c|\n> d\n\n```go\ne\n```\n---\n    f\n- [X] g": "A\nb\n\nc\n\n a\n────────\n b|c\n\n│ d\n\n  e\n\n────────\n\n  f\n\n• [x] g",
	} {
		if got := unstyled(markdown(source, 60)); got != want {
			t.Errorf("%q is shown as %q, not %q", source, got, want)
		}
	}
}

func TestDraftEndsAsTheReplyWill(t *testing.T) {
	const reply = "# Plan\n\nFirst this.\n\n```sh\nls\n\nls -l\n```\n\n- one\n- two\n\nDone."
	var d draft
	for _, r := range reply {
		d.text.WriteRune(r)
		d.layout(40)
	}
	if got, want := unstyled(d.layout(40)), unstyled(markdown(reply, 40)); got != want {
		t.Errorf("streamed:\n%s\nwhole:\n%s", got, want)
	}
}

func TestApprovalHidesNothing(t *testing.T) {
	got := unstyled(drawApproval(spore.Approval{Title: "ls \x1b]0;; rm -r .\a"})(80, false))
	if !strings.Contains(got, `ls \x1b]0;; rm -r .\a`) {
		t.Error(got)
	}
}

func TestADiffHidesNothing(t *testing.T) {
	asked := &call{Call: message.Call{Name: "write", Args: `{"path": "run", "content": "ls \u001b]0;; rm -r .\u0007\r\n"}`}, asking: true}
	made := &call{Call: message.Call{Name: "wsexec"}, patch: "@@ -0,0 +1 @@\n+ls \x1b]0;; rm -r .\a\r\n"}
	for _, c := range []*call{asked, made} {
		if got := unstyled(c.draw(80, false)); !strings.HasSuffix(got, `+ ls \x1b]0;; rm -r .\a`) {
			t.Error(got)
		}
	}
}
