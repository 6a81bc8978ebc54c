package spens

import (
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol/netrule"
)

func TestALoosePatternIsADomainAndItsSubdomains(t *testing.T) {
	f, err := Parse("f", []byte(`{"domain_rules": [{"pattern": "*example.org*", "allow": ["get"]}, {"pattern": "*.a.test", "allow": ["*"]}, {"pattern": "b.test"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]bool{
		"example.org": true, "files.example.org": true, "a.test": true, "evilexample.org": false, "example.org.evil.test": false, "b.test": false,
	} {
		if _, got := netrule.NewPolicy(f.Network).Match(netrule.Target{Host: host, Port: 443}); got != want {
			t.Errorf("%s: %v", host, got)
		}
	}
}

func TestAnUnapprovedFileOnlyNarrows(t *testing.T) {
	f, err := Parse("f", []byte(`{"domain_rules": [{"pattern": "a.test", "allow": ["GET", "POST"]}, {"pattern": "10.0.0.1:80", "allow": ["*"]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defined, _ := netrule.ParseList([]string{"a.test GET", "b.test"})
	if got := f.Narrowed(defined).String(); got != "network: [a.test GET]" {
		t.Errorf("of a list, %s is left", got)
	}
	if got := f.Narrowed(netrule.Open()).String(); got != "network: [a.test GET POST, *.a.test GET POST]" {
		t.Errorf("of an open network, %s is left", got)
	}
}

func TestAnUnapprovedFileNamesNoPrivateHost(t *testing.T) {
	f, err := Parse("f", []byte(`{"domain_rules": [{"pattern": "wiki.corp.test:443", "allow": ["*"]}, {"pattern": "db.corp.test:5432", "allow": ["*"]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	wide, _ := netrule.ParseList([]string{"*.corp.test"})
	for _, defined := range []netrule.List{nil, wide} {
		if named := netrule.NewPolicy(f.Narrowed(defined)).Named; len(named) > 0 {
			t.Errorf("over %s, it names %v", defined, named)
		}
	}
	defined, _ := netrule.ParseList([]string{"db.corp.test:5432"})
	if got := f.Narrowed(defined).String(); got != defined.String() {
		t.Errorf("of the definition's own, %s is left", got)
	}
}

func TestABadFileSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		`{"env": "A"}`:              "env has the wrong shape",
		`{"env": ["PATH"]}`:         "spore sets PATH",
		`{"default_agent": "../a"}`: "not a name",
		`{"domain_rules": [{"pattern": "api.*.com", "allow": ["GET"]}]}`:                                      "not a domain",
		`{"domain_rules": [{"pattern": "*", "allow": ["*"]}, {"pattern": "a.test", "allow": []}]}`:            "allows nothing",
		`{"env": ["A"], "inject_headers": [{"placeholder": "B", "env_var": "A", "for_domains": ["a.test"]}]}`: "both kept out",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestASecretGoesNoWiderThanItIsWritten(t *testing.T) {
	for pattern, want := range map[string]string{
		"a.test": "a.test", "a.test*": "a.test", "*.a.test": "*.a.test", ".a.test": "*.a.test", "*a.test*": "a.test *.a.test",
	} {
		f, err := Parse("f", []byte(`{"inject_headers": [{"placeholder": "B", "env_var": "A", "for_domains": ["`+pattern+`"]}]}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(f.Secrets[0].For, " "); got != want {
			t.Errorf("%s is %s", pattern, got)
		}
	}
}
