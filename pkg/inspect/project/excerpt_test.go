package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
)

func patchOf(from, to, hunk string) string {
	return fmt.Sprintf("diff --git %s %s\n--- %[1]s\n+++ %[2]s\n@@ -1 +1 @@\n%s", from, to, hunk)
}

func TestAnExcerptSharesItsRoom(t *testing.T) {
	long := strings.Repeat("+a line\n", 10_000)
	patch := patchOf("a/Cargo.lock", "b/Cargo.lock", long) + patchOf("a/min.js", "b/min.js", "+"+strings.Repeat("diff --", 30_000)+"\n") +
		patchOf("a/m.rs", "b/m.rs", "+small\n--- a/.env\n")
	got, err := Excerpt(strings.NewReader(patch), 1000)
	if err != nil || len(got) > 1300 || !strings.HasSuffix(got, "+small\n--- a/.env\n") || strings.Count(got, "more bytes]\n") != 2 || !strings.Contains(got, "+a line\n[") {
		t.Errorf("got %q, %v", got, err)
	}
	if got, _ := Excerpt(strings.NewReader(patch), len(patch)); got != patch {
		t.Error("a patch that fits was changed")
	}
	if got, _ := Excerpt(strings.NewReader(strings.Repeat(patchOf("a", "b", "+x\n"), maxExcerpted+3)), 1<<20); !strings.HasSuffix(got, "+x\n[3 more files]\n") {
		t.Errorf("it ends with %q", got[len(got)-30:])
	}
}

func TestAnExcerptHoldsNoSecret(t *testing.T) {
	for _, patch := range []string{
		patchOf("a/.env", "b/settings", "+hunter2\n"),
		patchOf("/dev/null", `"b/\303\244/prod.env"`, "+hunter2\n"),
		patchOf("a/my dir/id_rsa\t", "/dev/null", "-hunter2\n"),
		patchOf("a/.envrc", "b/.envrc", "+export TOKEN=hunter2\n"),
		patchOf("/dev/null", "b/sign.asc", "+-----BEGIN PGP PRIVATE KEY BLOCK-----\n+\n+hunter2\n"),
		patchOf("/dev/null", "b/deploy_key", "+PuTTY-User-Key-File-3: ssh-ed25519\n+hunter2\n"),
		patchOf("a/.envs/prod", "b/.envs/prod", "+hunter2\n"),
		patchOf("a/a.go", "b/a.go", "+hunter2\n"+strings.Repeat("+x\n", 1000)+"+-----END PRIVATE KEY-----\n"),
		"diff --git a/a.p12 b/a.p12\nGIT binary patch\nliteral 7\nhunter2\n",
	} {
		if got, err := Excerpt(strings.NewReader(patch), 100); err != nil || strings.Contains(got, "hunter2") || !strings.Contains(got, "left out") {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := Excerpt(strings.NewReader("\x1b[1mdiff --git a/.env b/.env\n"), 100); !fault.Is(err, fault.Usage) {
		t.Errorf("a coloured patch gave %v", err)
	}
}
