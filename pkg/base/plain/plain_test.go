package plain

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext\n":                         "plain\ttext\n",
		"\x1b[1;31mred\x1b[0m":                  "red",
		"a\x1b]52;c;ZXZpbA==\x07b":              "ab",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\a.": "link.",
		"safe\rrm -rf\b\b":                      "saferm -rf",
		"\u009b2Jx":                             "2Jx",
		"\x1b]never closed\nnext":               "never closed\nnext",
		"cut\x1b[3":                             "cut",
		"bad \xff byte, 日本語":                    "bad \ufffd byte, 日本語",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCuts(t *testing.T) {
	for got, want := range map[string]string{
		Line(" two\n\nlines ", 20): "two lines",
		Line("日本語のテキスト", 4):        "日本語…",
		Head("héllo", 2):           "hé",
		Tail("hellö", 2):           "lö",
		Tail("ab", 5):              "ab",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("\x1b\x1b[[0m\x1bP\x1b")
	f.Add("\xc2\x1b[m\x9b")
	f.Fuzz(func(t *testing.T, text string) {
		clean := Text(text)
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, control) {
			t.Errorf("Text(%q) = %q", text, clean)
		}
	})
}
