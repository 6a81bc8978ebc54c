package netrule

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func policyOf(t *testing.T, line string) Policy {
	t.Helper()
	list, err := ParseList(strings.FieldsFunc(line, func(r rune) bool { return r == ',' }))
	if err != nil {
		t.Fatal(err)
	}
	return NewPolicy(list)
}

func allows(p Policy, target Target, method string) bool {
	rule, ok := p.Match(target)
	return ok && rule.Allows(method)
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		rules, target, method string
		want                  bool
	}{
		{"*.example.org", "files.example.org", "GET", true},
		{"*.example.org", "a.b.Example.org.", "GET", true},
		{"*.example.org", "evilexample.org", "GET", false},
		{"*.example.org", "example.org", "GET", false},
		{"*.example.org", "a.example.org.evil.test", "GET", false},
		{"GitHub.com.", "github.com:22", "", true},
		{"github.com:443", "github.com:22", "", false},
		{"example.org get head", "example.org", "HEAD", true},
		{"example.org GET HEAD", "example.org", "POST", false},
		{"example.org GET, example.org POST", "example.org", "POST", true},
		{"*, api.test GET", "api.test", "POST", false},
		{"* GET, api.test", "api.test", "POST", true},
		{"", "example.test", "GET", false},
		{"*", "203.0.113.7", "GET", true},
		{"*", "localhost", "GET", false},
		{"*", "app.localhost", "GET", false},
		{"*:80", "10.0.0.5:80", "GET", false},
		{"10.0.0.5:80", "0xa.5:80", "GET", true},
		{"10.0.0.5:80", "10.0.0.5:81", "GET", false},
		{"localhost:5432", "2130706433:5432", "", true},
		{"[fd00::5]:80", "[FD00:0::5]:80", "GET", true},
	} {
		target, err := ParseTarget(c.target, 443)
		if err != nil {
			t.Fatal(err)
		}
		if got := allows(policyOf(t, c.rules), target, c.method); got != c.want {
			t.Errorf("[%s] allows %s %s: %v", c.rules, c.method, c.target, got)
		}
	}
}

func TestPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "8.8.8.8 203.0.113.1 172.32.0.1 2606:4700::1 64:ff9b::808:808 2002:808:808::",
		false: "127.0.0.2 0.0.0.0 0.1.2.3 10.1.1.1 172.16.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 fe80::1%lo fd00:ec2::254 fec0::1 64:ff9b::a9fe:a9fe 2002:7f00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if Public(netip.MustParseAddr(address)) != want {
				t.Errorf("Public(%s) is not %v", address, want)
			}
		}
	}
}

func TestBadRulesNameTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"*example.org": "whole labels", "https://example.org": "no scheme", "10.0.0.0/8": "range", "localhost": "localhost:8080",
		"HEAD": "no comma", "a.test b.test": "commas go between", "a.test:0": "port", "a.test:http": "port",
		"bücher.test": "xn--", "*.10.0.0.1": "no wildcard", "1.2.3.4.5": "IPv4", "a..test": "not a host", " ": "missing",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", text, err, want)
		}
	}
}

func TestNarrow(t *testing.T) {
	for _, c := range []struct {
		parent, child string
		ok            bool
	}{
		{"*", "github.com, *.example.org GET", true},
		{"*.example.org GET HEAD", "files.example.org GET", true},
		{"github.com", "", true},
		{"github.com", "*", false},
		{"example.org GET", "example.org", false},
		{"*, api.test GET", "*", false},
		{"*", "localhost:5432", false},
	} {
		if _, err := policyOf(t, c.parent).Narrow(policyOf(t, c.child).Rules); (err == nil) != c.ok {
			t.Errorf("[%s] narrowed to [%s]: %v", c.parent, c.child, err)
		}
	}
}

func drawTarget(t *rapid.T) Target {
	hosts := []string{"a.test", "b.test", "x.a.test", "y.x.a.test", "xa.test", "other.example", "localhost", "127.0.0.1", "10.0.0.5"}
	return Target{rapid.SampledFrom(hosts).Draw(t, "host"), rapid.SampledFrom([]uint16{22, 80, 443}).Draw(t, "port")}
}

func drawMethod(t *rapid.T) string {
	return rapid.SampledFrom([]string{"", "GET", "POST"}).Draw(t, "method")
}

func drawList(t *rapid.T) List {
	list := List{}
	for _, text := range rapid.SliceOfN(rapid.StringMatching(
		`(\*|\*\.test|\*\.a\.test|a\.test|x\.a\.test|localhost|10\.0\.0\.5)(:80|:443)?( GET)?( POST)?`), 0, 4).Draw(t, "rules") {
		if rule, err := Parse(text); err == nil {
			list = append(list, rule)
		}
	}
	return list
}

func TestOrderNeverMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list, target, method := drawList(t), drawTarget(t), drawMethod(t)
		shuffled := append(List{}, rapid.Permutation(list).Draw(t, "shuffled")...)
		if allows(NewPolicy(list), target, method) != allows(NewPolicy(shuffled), target, method) {
			t.Fatal("the order changed the verdict")
		}
	})
}

func TestNarrowingNeverWidens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parent := NewPolicy(drawList(t))
		if _, err := parent.Narrow(parent.Rules); err != nil {
			t.Fatal(err)
		}
		child, err := parent.Narrow(drawList(t))
		for i := 0; err == nil && i < 30; i++ {
			target, method := drawTarget(t), drawMethod(t)
			if allows(child, target, method) && !allows(parent, target, method) || child.Names(target) && !parent.Names(target) {
				t.Fatalf("only the child allows %s %s", method, target)
			}
		}
	})
}

func TestSuggestionAllowsEveryUse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		uses := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Use {
			return Use{drawTarget(t), drawMethod(t), rapid.Bool().Draw(t, "private")}
		})).Draw(t, "uses")
		policy := NewPolicy(Suggest(uses))
		for _, use := range uses {
			if !allows(policy, use.Target, use.Method) || use.Private && !policy.Names(use.Target) {
				t.Fatalf("%s does not allow %+v", policy.Rules, use)
			}
		}
	})
}

func TestSpellingsOfAnAddressAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint32().Draw(t, "address")
		a, b, c, d := n>>24, n>>16&255, n>>8&255, n&255
		want := fmt.Sprintf("%d.%d.%d.%d", a, b, c, d)
		for _, text := range []string{
			want + ".", fmt.Sprint(n), fmt.Sprintf("0X%X", n), fmt.Sprintf("0%o.0x%x.%d", a, b, n&0xffff),
			"[::ffff:" + want + "]", fmt.Sprintf("[::FFFF:%x:%x]:80", n>>16, n&0xffff),
		} {
			if got, err := ParseTarget(text, 80); err != nil || got != (Target{want, 80}) {
				t.Fatalf("%s is %v, %v", text, got, err)
			}
		}
	})
}

func FuzzMatch(f *testing.F) {
	f.Add("*.example.org GET", "Files.example.org.:443")
	f.Add("[::1]:80", "0x7f.1")
	f.Add("*", "[::ffff:10.0.0.1]:22")
	f.Fuzz(func(t *testing.T, ruleText, targetText string) {
		rule, err := Parse(ruleText)
		target, targetErr := ParseTarget(targetText, 443)
		if err != nil || targetErr != nil {
			return
		}
		if again, err := Parse(rule.String()); err != nil || again.String() != rule.String() {
			t.Fatalf("%q reads back as %q, %v", rule, again, err)
		}
		if again, err := ParseTarget(target.String(), 0); err != nil || again != target {
			t.Fatalf("%q reads back as %q, %v", target, again, err)
		}
		if _, ok := NewPolicy(List{rule}).Match(target); !ok || !rule.Wild() {
			return
		}
		domain, labels := strings.Split(rule.Host, ".")[1:], strings.Split(target.Host, ".")
		if target.Local() || len(labels) <= len(domain) || !slices.Equal(labels[len(labels)-len(domain):], domain) {
			t.Fatalf("%q matches %q", rule, target)
		}
	})
}
