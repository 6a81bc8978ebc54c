package telegram

import (
	"encoding/xml"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestChunksFitAndLoseNothing(t *testing.T) {
	pieces := []string{"word ", "🌿", "é", "\n", "\n\n", "```go\n", "```\n", "`", "**", "# ", "<a@b.example>", "&", strings.Repeat("🌿", 1500), strings.Repeat("x", 4095)}
	texts := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40)
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for seed := range 300 {
		text, joined := strings.Join(texts.Example(seed), ""), ""
		for _, part := range split(text) {
			if units := len(utf16.Encode([]rune(part.source))); units > MaxText || !utf8.ValidString(part.source) || squeeze(part.source) == "" {
				t.Fatalf("seed %d: a chunk of %d units is too long, blank or cut within a character", seed, units)
			}
			if err := xml.Unmarshal([]byte("<p>"+part.html()+"</p>"), new(struct{})); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			joined += part.source
		}
		if squeeze(joined) != squeeze(text) {
			t.Fatalf("seed %d: the chunks are not the text", seed)
		}
	}
}

func TestFormatting(t *testing.T) {
	for source, want := range map[string]string{
		"2**3 + 4**5":                   "2**3 + 4**5",
		"**a** and (**b**)":             "<b>a</b> and (<b>b</b>)",
		"`**x** < y`":                   "<code>**x** &lt; y</code>",
		"## Title":                      "<b>Title</b>",
		"#1 and snake_case_name":        "#1 and snake_case_name",
		"[bank](https://evil.example)":  "[bank](https://evil.example)",
		"```sh\n# note `a`\n```\nafter": "<pre># note `a`\n</pre>after",
		"``` keep this line\n":          "``` keep this line\n",
	} {
		if got := (chunk{source: source}).html(); got != want {
			t.Errorf("%q gave %q, and not %q", source, got, want)
		}
	}
}
