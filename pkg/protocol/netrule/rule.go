// Package netrule is the language of the `network:` field: which hosts, ports and methods a run may use.
//
//	rules, err := netrule.ParseList([]string{"github.com", "*.example.org GET HEAD", "db.lan:5432"})
//	rule, ok := netrule.NewPolicy(rules).Match(target)
//
// It resolves no name and opens no socket.
package netrule

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// Pattern is a host, `*.` and a domain, or `*`. Port zero is any port.
type Pattern Target

// ParsePattern reads host[:port], where the host may begin with a wildcard.
func ParsePattern(text string) (Pattern, error) {
	if strings.Contains(text, "/") {
		return Pattern{}, errors.New("a host is written with no scheme, path or address range")
	}
	host, port, err := splitPort(text)
	if err != nil || host == "*" {
		return Pattern{host, port}, err
	}
	domain, wild := strings.CutPrefix(host, "*.")
	if strings.Contains(domain, "*") {
		return Pattern{}, errors.New("* stands only for whole labels at the start, as in *.example.com")
	}
	if host, err = canonical(domain); err != nil || !wild {
		return Pattern{host, port}, err
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return Pattern{}, errors.New("an address takes no wildcard")
	}
	return Pattern{"*." + host, port}, nil
}

func (p Pattern) String() string { return Target(p).String() }

// Wild reports whether the pattern stands for many hosts.
func (p Pattern) Wild() bool { return strings.HasPrefix(p.Host, "*") }

// Covers reports whether the pattern matches. `*.example.com` does not match example.com itself.
func (p Pattern) Covers(t Target) bool {
	if p.Port != 0 && p.Port != t.Port {
		return false
	}
	if p.Wild() {
		return strings.HasSuffix(t.Host, p.Host[1:])
	}
	return sameHost(p.Host, t.Host)
}

// specificity orders the patterns that cover one target: by host, then by port.
func (p Pattern) specificity() int {
	rank := 1 << 10
	if p.Wild() {
		rank = 2 * len(p.Host)
	}
	if p.Port != 0 {
		rank++
	}
	return rank
}

// Rule allows a pattern. With Methods it allows only HTTP requests that use one of them.
type Rule struct {
	Pattern
	Methods []string
}

const methodNames = "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT"

// IsMethod reports whether a rule can name this HTTP method.
func IsMethod(name string) bool { return slices.Contains(strings.Fields(methodNames), name) }

// OnlyReads reports whether HTTP defines a method as one that changes nothing.
func OnlyReads(method string) bool {
	return slices.Contains([]string{"GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "PROPFIND", "REPORT"}, method)
}

// Parse reads a pattern and the methods after it.
func Parse(text string) (Rule, error) {
	rule, err := parse(strings.Fields(text))
	if err != nil {
		return Rule{}, fault.New(fault.Usage, "network rule %q: %w", text, err)
	}
	return rule, nil
}

func parse(words []string) (Rule, error) {
	if len(words) == 0 {
		return Rule{}, errors.New("the host is missing")
	}
	if IsMethod(words[0]) {
		return Rule{}, errors.New("methods follow their host with no comma, as in example.org GET HEAD")
	}
	pattern, err := ParsePattern(words[0])
	if err != nil {
		return Rule{}, err
	}
	if !pattern.Wild() && pattern.Port == 0 && Target(pattern).Local() {
		return Rule{}, fmt.Errorf("a private address needs its port, as in %s", Target{pattern.Host, 8080})
	}
	rule := Rule{Pattern: pattern}
	for _, word := range words[1:] {
		if !IsMethod(strings.ToUpper(word)) {
			return Rule{}, fmt.Errorf("%q is not an HTTP method; commas go between hosts", word)
		}
		rule.Methods = union(rule.Methods, strings.ToUpper(word))
	}
	return rule, nil
}

func union(methods []string, more ...string) []string {
	methods = slices.Concat(methods, more)
	slices.Sort(methods)
	return slices.Compact(methods)
}

// Allows reports whether a request may use the method.
func (r Rule) Allows(method string) bool {
	return r.Methods == nil || slices.Contains(r.Methods, method)
}

func (r Rule) String() string {
	return strings.Join(append([]string{r.Pattern.String()}, r.Methods...), " ")
}

// MarshalText gives the rule as a definition spells it.
func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a rule as Parse does.
func (r *Rule) UnmarshalText(text []byte) (err error) {
	*r, err = Parse(string(text))
	return err
}

// List is the value of a `network:` field. It is nil where there is no field, and empty for `[]`.
type List []Rule

// MaxRules is the length of the longest list.
const MaxRules = 1000

// ParseList reads the items of a `network:` field. Without an error, the List is never nil.
func ParseList(items []string) (List, error) {
	if len(items) > MaxRules {
		return nil, fault.New(fault.TooLarge, "there are %d network rules, and the limit is %d", len(items), MaxRules).Hint("cover several hosts with one rule, such as *.example.com")
	}
	list := make(List, len(items))
	for i, item := range items {
		if err := list[i].UnmarshalText([]byte(item)); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// String is the whole line of a definition.
func (l List) String() string {
	items := make([]string, len(l))
	for i, rule := range l {
		items[i] = rule.String()
	}
	return "network: [" + strings.Join(items, ", ") + "]"
}

// With returns the list with one more rule, joined to any that has the same pattern.
func (l List) With(rule Rule) List {
	at := slices.IndexFunc(l, func(other Rule) bool { return other.Pattern == rule.Pattern })
	if at < 0 {
		return append(slices.Clip(l), rule)
	}
	l = slices.Clone(l)
	l[at].Methods = pool(l[at].Methods, rule.Methods)
	return l
}
