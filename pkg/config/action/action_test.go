package action

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func declare(fields string) (*Action, error) {
	return Parse("a.cmk", []byte("---\n"+fields+"\n---\nDo it.\n"))
}

func mustDeclare(t *testing.T, fields string) *Action {
	t.Helper()
	a, err := declare(fields)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestBadDeclarationsSayWhy(t *testing.T) {
	for fields, want := range map[string]string{
		"run: [systemctl, restart]":                        "absolute path",
		"run: [/usr/bin/systemctl restart nginx]":          "comma",
		"run: [/bin/{x}]\nx.text: 9":                       "holds no argument",
		"run: [/bin/echo, {x}]":                            "needs one type",
		"run: [/bin/echo, {x}]\nx.text: 9\nx.oneOf: [a]":   "needs one type",
		"run: [/bin/echo]\nx.text: 9":                      "unknown key",
		"run: [/bin/echo, {x}]\nx.range: [9, 1]":           "minimum must come first",
		"run: [/bin/echo, {x}]\nx.matches: a)|(b":          "regexp",
		"run: [/bin/sh, -c, \"echo {x}\"]\nx.text: 9":      "run as code",
		"run: [/usr/bin/ssh, web, logger, {x}]\nx.text: 9": "run as code",
		"run: [/bin/echo]\nwall: 0s":                       "above zero",
		"run: [/bin/echo]\nenv: [TOKEN=abc]":               "only the names",
	} {
		if _, err := declare(fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", fields, err, want)
		}
	}
}

func TestNoValueBecomesCode(t *testing.T) {
	for fields, refused := range map[string]bool{
		"run: [/bin/bash, -euo, pipefail, -c, \"echo {x}\"]\nx.text: 9":  true,
		"run: [/usr/bin/python3, -W, ignore, -c, \"f({x})\"]\nx.text: 9": true,
		"run: [/usr/bin/su, web, -c, \"echo {x}\"]\nx.text: 9":           true,
		"run: [/bin/sh, -c, \"echo {x}\"]\nx.matches: v.+":               true,
		"run: [/usr/bin/ssh, web, deploy, {x}]\nx.matches: \\S+":         true,
		"run: [/usr/bin/ssh, web, deploy, {x}]\nx.matches: v[\\w.-]+":    false,
		"run: [/bin/bash, -o, pipefail, /srv/run.sh, {x}]\nx.text: 9":    false,
		"run: [/usr/bin/flock, /run/l, /srv/run.sh, {x}]\nx.text: 9":     false,
	} {
		if _, err := declare(fields); (err != nil) != refused || refused && !strings.Contains(err.Error(), "run as code") {
			t.Errorf("%q: %v", fields, err)
		}
	}
}

func TestValuesAreHeldToTheirTypes(t *testing.T) {
	for kind, values := range map[string][2][]string{
		"oneOf: [a, --all]": {{"a", "--all"}, {"", "b", "a ", "A"}},
		"range: [1, 10]":    {{"1", "10"}, {"0", "11", "-1", "+1", "010", "1e1", "١"}},
		"matches: v\\d+|x":  {{"v1", "x"}, {"v1x", "xx", "v1\n"}},
		"text: 12": {
			{"a b; $(c)", "größe", "a..b"},
			{"", "-rf", "+x", "@file", " -x", "a\nb", "\x1b[2J", "a\u202eb", "a\u200bb", "a\u3164", "a\u00a0b", "\xff", "a\x00", "a/../b", "..", "thirteen long"},
		},
	} {
		a := mustDeclare(t, "run: [/bin/echo, {x}]\nx."+kind)
		for refused, group := range values {
			for _, value := range group {
				if _, err := a.Fill(map[string]string{"x": value}); (err != nil) != (refused == 1) {
					t.Errorf("%s with %q: %v", kind, value, err)
				}
			}
		}
	}
}

func TestTheLineShowsExactlyTheWords(t *testing.T) {
	a := mustDeclare(t, "run: [/bin/echo, -v, -v, {x}, --note={y}, \"{{.State}}\"]\nx.text: 99\ny.text: 99")
	for _, value := range []string{"{y}", "a 'b' \"c\"", "$(id) `id` \\", "* ~ ; & | > #"} {
		c, err := a.Command(map[string]string{"x": value, "y": "b"})
		if want := []string{"/bin/echo", "-v", "-v", value, "--note=b", "{{.State}}"}; err != nil || !slices.Equal(c.Argv, want) {
			t.Fatalf("got %q, %v", c.Argv, err)
		}
		read, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+c.Line).Output()
		if err != nil || string(read) != strings.Join(c.Argv, "\n")+"\n" {
			t.Errorf("a shell reads %s as %q: %v", c.Line, read, err)
		}
	}
}

func TestDigestCoversTheDeclarationAndTheScript(t *testing.T) {
	script := filepath.Join(t.TempDir(), "deploy.sh")
	digest := func(more string) string {
		c, err := mustDeclare(t, "run: [/bin/sh, -o, errexit, "+script+"]"+more).Command(nil)
		if err != nil {
			t.Fatal(err)
		}
		return c.Digest
	}
	write := func(text string) {
		if err := os.WriteFile(script, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("true")
	first := digest("")
	if digest("\n# a comment") != first {
		t.Error("a comment changes the digest")
	}
	for _, more := range []string{"\ndir: /tmp", "\nenv: [TOKEN]", "\nwall: 1h"} {
		if digest(more) == first {
			t.Errorf("%q leaves the digest as it was", more)
		}
	}
	if write("false"); digest("") == first {
		t.Error("a changed script leaves the digest as it was")
	}
}
