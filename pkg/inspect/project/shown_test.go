package project

import (
	"slices"
	"testing"
)

func TestOldValuesAreLearntFromWhatGitPrints(t *testing.T) {
	const patch = "diff --git a/web/.env b/web/.env\n--- a/web/.env\n+++ b/web/.env\n@@ -1 +1 @@\n-PASSWORD=FAKE-old-1\n+PASSWORD=FAKE-new-2\n" +
		"diff --git a/README b/README\n@@ -1 +1 @@\n+PASSWORD=example-3\n"
	for _, c := range []struct {
		command, output string
		want            []string
	}{
		{"git show HEAD~:.env", "PASSWORD=FAKE-old-1\n", []string{"FAKE-old-1"}},
		{"git log -p", patch, []string{"FAKE-old-1", "FAKE-new-2"}},
		{"git grep -n PASSWORD HEAD~", "HEAD~:.env:1:PASSWORD=FAKE-old-1\nHEAD~:README:1:PASSWORD=example-3\n", []string{"FAKE-old-1"}},
		{"git show HEAD:README", "PASSWORD=example-3\n", nil},
	} {
		g := &Guard{known: map[string]bool{}}
		g.LearnShown(c.command, c.output)
		if got := g.Learnt(); !slices.Equal(got, c.want) {
			t.Errorf("%s: learnt %q, want %q", c.command, got, c.want)
		}
	}
}
