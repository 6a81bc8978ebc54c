package skill

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol/inspection"
)

func TestFrontmatter(t *testing.T) {
	for _, c := range []struct{ text, name, description, problem string }{
		{"---\nname: pdf\ndescription: Fill forms.\n---\nBody", "pdf", "Fill forms.", ""},
		{"\ufeff---\r\nname: pdf\r\ndescription: Fill forms.\r\n--- \r\n", "pdf", "Fill forms.", ""},
		{"\xff\xfe" + strings.Join(strings.Split("---\ndescription: Wide.\n---", ""), "\x00") + "\x00", "folder", "Wide.", ""},
		{"\n---\ndescription: |\n  Two\n  lines.\nallowed-tools: [a]\nmetadata:\n  v: 1\n---", "folder", "Two lines.", ""},
		{"---\ndescription: Use when: it says \"go\"\n---", "folder", `Use when: it says "go"`, ""},
		{"---\ndescription: Wrapped\n  over: two lines\n---", "folder", "Wrapped over: two lines", ""},
		{"---\ndescription: Fix a bug # not part\n---", "folder", "Fix a bug # not part", ""},
		{"---\nname: fix # short\ndescription: Fix issue #12 style bugs\n# a comment\n---", "fix", "Fix issue #12 style bugs", ""},
		{"---\nargument-hint: [issue-number] [priority]\ndescription: 'It''s so.'\nglobs: *.ts\nwhen_to_use: Use when: x\nname: a\n---", "a", "It's so.", ""},
		{"---\nglobs: *.ts\ndescription: >-\n  Folded\n\n  text: here\nb: c\n---", "folder", "Folded text: here", ""},
		{"---\ndescription: `make` it\n---", "folder", "`make` it", ""},
		{"---\ndescription: \"Ship it\" means release\n---", "folder", `"Ship it" means release`, ""},
		{"---\ndescription:\n  Use when: asked\n  twice\nname: a\n---", "a", "Use when: asked twice", ""},
		{"---\ndescription: !important &co\nand unindented\n---", "folder", "!important &co and unindented", ""},
		{"---\n{name: a, description: Flow.}\n---", "a", "Flow.", ""},
		{"---\ndescription: \"A\\n[spore] \\e[2Jline\"\n---", "folder", "A [spore] line", ""},
		{"---\ndescription: " + strings.Repeat("é", 2000) + "\n---", "folder", strings.Repeat("é", maxDescription-1) + "…", ""},
		{"---\ndescription:\u00a0Pasted.\n---", "folder", "Pasted.", ""},
		{"---\nname: pdf\n---", "folder", "", "no description"},
		{"# PDF\n", "folder", "", "does not open"},
		{"---\ndescription: x\n" + strings.Repeat("# pad\n", maxHead) + "---", "folder", "", "no --- line closes"},
		{"---\nname: a\ndescription: [a, b]\n---", "a", "[a, b]", ""},
		{"---\ndescription: a\ndescription: b\n---", "folder", "", "line 3: it has a second description"},
		{"---\nname: ~\nshort: &s Aliased.\ndescription: *s\n---", "folder", "Aliased.", ""},
		{"---\n- description\n- a\n---", "folder", "", "no description"},
		{"---\n---", "folder", "", "no description"},
		{"---\n" + strings.Repeat("a:\n", 2000) + "description: Cheap.\n---", "folder", "Cheap.", ""},
	} {
		tree := t.TempDir()
		if err := os.Mkdir(filepath.Join(tree, "folder"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(tree, "folder", File), []byte(c.text), 0o644); err != nil {
			t.Fatal(err)
		}
		found := Find([]inspection.SkillPlace{{Tree: tree, Dir: "."}}, func(string) bool { return false })
		if len(found) != 1 || found[0].Name != c.name || found[0].Description != c.description ||
			!strings.Contains(found[0].Problem, c.problem) || (found[0].Problem == "") != (c.problem == "") {
			t.Errorf("%.80q gives %.200q", c.text, found)
		}
	}
}

func FuzzSkill(f *testing.F) {
	f.Add("---\nname: pdf\ndescription: >\n  Fills forms: all kinds # of them\n---\nBody")
	f.Add("---\r\na: &x \"y\"\r\ndescription: *x\r\n---\r\n")
	f.Fuzz(func(t *testing.T, head string) {
		var s entry
		if s.parse(head) == nil && (s.Description == "" || strings.ContainsAny(s.Name+s.Description, "\r\n\x1b") || len([]rune(s.Description)) > maxDescription+3) {
			t.Fatalf("it gives %+v", s)
		}
	})
}
