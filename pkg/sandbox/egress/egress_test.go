package egress

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/sandbox"
)

func TestPlainRulesNeedNoCertificates(t *testing.T) {
	rules, err := netrule.ParseList([]string{"a.test", "db.lan:1", "db.lan:2", "localhost:3", "127.0.0.1:3", "[fd00::5]:4"})
	if err != nil {
		t.Fatal(err)
	}
	spec, policy := protocol.NetworkSpec{Policy: netrule.NewPolicy(rules)}, sandbox.Policy{}
	Plan(spec, "", func(string) string { return "" }, &policy)
	if OpensTLS(spec) || policy.Files[bundleFile] != "" {
		t.Error("the turn would wait for certificates")
	}
	if want := []string{"127.0.0.1:61080", "127.77.0.1:1", "127.77.0.1:2", "127.0.0.1:3", "[fd00::5]:4"}; !slices.Equal(policy.Listen, want) {
		t.Errorf("it listens on %v", policy.Listen)
	}
}

func TestAKeyBesideTheRootsStaysOutside(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	path := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(path, []byte(certificate+"-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n"+certificate), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := hostCertificates(path, ""); got != certificate+certificate {
		t.Errorf("got %q", got)
	}
}
