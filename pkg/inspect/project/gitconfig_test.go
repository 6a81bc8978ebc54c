package project

import "testing"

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
