package project

import (
	"slices"
	"testing"
)

func TestOnlyNewRisksLeaveAConfiguration(t *testing.T) {
	const earlier = "# mine\n[core]\n\thooksPath = hooks\n"
	const remote = "[remote \"up\"]\n\turl = https://example.com/a\n[alias]\n\tco = checkout\n"
	for config, want := range map[string]string{
		earlier + remote + "\tx = !sh\n\ty = log --output=x\n": earlier + remote,
		earlier + "\tpager = less\n" + remote:                  earlier + remote,
		"[core]\n\thooksPath = other\n" + remote:               earlier,
		earlier + "\tpager = a\\\nfsmonitor = b\n" + remote:    earlier,
		earlier + remote + "[core] pager = less\n":             earlier,
	} {
		if got := (&Guard{Root: "/app"}).defused("/app/.git", []byte(config), []byte(earlier)); string(got) != want {
			t.Errorf("%q became %q, not %q", config, got, want)
		}
	}
}

func FuzzGitConfig(f *testing.F) {
	const earlier = "[core]\n\thooksPath = hooks\n"
	f.Add([]byte(earlier + "[alias]\n\tx = !sh\n[remote \"up\"]\n\turl = https://a:b@example.com/a\n"))
	f.Add([]byte("[core] pager = \"a\\\nb\" ; c\r\n"))
	f.Fuzz(func(t *testing.T, config []byte) {
		g := &Guard{Root: "/app"}
		defused := g.defused("/app/.git", config, []byte(earlier))
		if !slices.Equal(g.risks("/app/.git", defused), g.risks("/app/.git", []byte(earlier))) {
			t.Fatalf("%q keeps a risk", defused)
		}
		if len(redact("config", config)) != len(config) {
			t.Fatal("its stand-in has another size")
		}
	})
}
