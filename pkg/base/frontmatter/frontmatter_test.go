package frontmatter

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestValuesSurvive(t *testing.T) {
	for written, want := range map[string][]string{
		"0 9 * * 1-5":                             {"0 9 * * 1-5"},
		"a/b:free  # why":                         {"a/b:free"},
		"at 2026-10-01T09:00:00+02:00":            {"at 2026-10-01T09:00:00+02:00"},
		"fixes issue #12 in C#":                   {"fixes issue #12 in C#"},
		`"a # b" # c`:                             {"a # b"},
		`'it''s'`:                                 {"it's"},
		`"Fast" and light`:                        {`"Fast" and light`},
		"“curly”":                                 {"curly"},
		"[*.example.org GET HEAD, db.lan:5432]":   {"*.example.org GET HEAD", "db.lan:5432"},
		"[[::1]:80, 'a, b', c,]":                  {"[::1]:80", "a, b", "c"},
		"[a, # first\n  b\n]":                     {"a", "b"},
		"\n  [a, b]":                              {"a", "b"},
		"# some\n  - db.lan:5432\n\n- \"b\" # ok": {"db.lan:5432", "b"},
		"[]": {},
	} {
		document, err := Parse("f", []byte("---\nkey: "+written+"\nlast: x\n---\n"))
		if err != nil || len(document.Fields) != 2 || !slices.Equal(document.Fields[0].Values, want) {
			t.Errorf("%q gave %+v, %v; want %q", written, document, err, want)
		}
	}
}

func TestRewriteKeepsTheRest(t *testing.T) {
	before := []byte("\r\n---\r\n# note\r\nname: a  # who\r\nlist:\r\n  - x\r\n  - y\r\nold: 1\r\n---\r\nname: in the body  \r\n")
	text, err := Set("f", before, "name", "b")
	if err == nil {
		text, err = Set("f", text, "model", "script//a dir/#1.txt")
	}
	if err == nil {
		text, err = SetList("f", text, "list", []string{"p, q", "r"})
	}
	if err == nil {
		text, err = Remove("f", text, "old")
	}
	want := "\r\n---\r\n# note\r\nname: b  # who\r\nmodel: \"script//a dir/#1.txt\"\r\nlist: [\"p, q\", r]\r\n---\r\nname: in the body  \r\n"
	if err != nil || string(text) != want {
		t.Errorf("got %q, %v\nwant %q", text, err, want)
	}
	if _, err := Set("f", before, "name", "b\ncost: [900, 999]"); err == nil {
		t.Error("a value added a field of its own")
	}
}

func FuzzSetReadsBack(f *testing.F) {
	f.Add("---\nkey: a # c\nother: [1,\n2]\n---\nbody", `x "y" \ #z`)
	f.Add("---\nname:\n- a\n---\n", "[a], b")
	f.Add("---\nkey: \"a\"#1\n---\n", "b")
	f.Fuzz(func(t *testing.T, text, value string) {
		before, err := Parse("f", []byte(text))
		if err != nil || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return
		}
		single, _ := Set("f", []byte(text), "key", value)
		list, _ := SetList("f", []byte(text), "key", []string{value})
		for _, rewritten := range [][]byte{single, list} {
			after, err := Parse("f", rewritten)
			if err != nil {
				t.Fatalf("%q: %v", rewritten, err)
			}
			if field, _ := after.Field("key"); !slices.Equal(field.Values, []string{value}) || after.Body != before.Body {
				t.Fatalf("%q holds %q", rewritten, field.Values)
			}
			for _, field := range before.Fields {
				if kept, _ := after.Field(field.Key); field.Key != "key" && !slices.Equal(kept.Values, field.Values) {
					t.Fatalf("%q changed %s", rewritten, field.Key)
				}
			}
		}
	})
}
