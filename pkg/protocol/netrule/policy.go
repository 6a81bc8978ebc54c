package netrule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// Policy is what one run may reach.
type Policy struct {
	Rules List `json:"rules"`
	// Named are the targets that rules give by exact host and port. Only they may have an address that is not public.
	Named []Target `json:"named,omitempty"`
}

// NewPolicy is the policy of a spore. With no list, it allows nothing.
func NewPolicy(rules List) Policy {
	policy := Policy{Rules: rules}
	for _, rule := range rules {
		if target := Target(rule.Pattern); !rule.Wild() && rule.Port != 0 && !policy.Names(target) {
			policy.Named = append(policy.Named, target)
		}
	}
	return policy
}

// Open is `network: [*]`, which allows every public host.
func Open() List { return List{{Pattern: Pattern{Host: "*"}}} }

// IsOpen reports whether the list is Open and no more.
func (l List) IsOpen() bool { return l.String() == Open().String() }

// Names reports whether the target may have an address that is not public.
func (p Policy) Names(t Target) bool { return slices.ContainsFunc(p.Named, t.Is) }

// Match finds the most specific rule for a target, so that order never matters. Rules with equal patterns combine their methods.
func (p Policy) Match(t Target) (best Rule, found bool) {
	if t.Local() && !p.Names(t) {
		return Rule{}, false
	}
	for _, rule := range p.Rules {
		switch {
		case !rule.Covers(t):
		case !found || rule.specificity() > best.specificity():
			best, found = rule, true
		case rule.specificity() == best.specificity():
			best.Methods = pool(best.Methods, rule.Methods)
		}
	}
	return best, found
}

func pool(a, b []string) []string {
	if a == nil || b == nil {
		return nil
	}
	return union(a, b...)
}

// LimitsMethods reports whether some rule needs to see requests.
func (p Policy) LimitsMethods() bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.Methods != nil })
}

// Narrow gives a sub-agent's policy, or an error if its rules allow anything that p does not. With no list, it is p.
func (p Policy) Narrow(rules List) (Policy, error) {
	if rules == nil {
		return p, nil
	}
	child := NewPolicy(rules)
	for _, probe := range probes(slices.Concat(rules, p.Rules)) {
		wanted, ok := child.Match(probe)
		if !ok {
			continue
		}
		given, ok := p.Match(probe)
		if !ok || !slices.Equal(pool(given.Methods, wanted.Methods), given.Methods) {
			return Policy{}, fault.New(fault.Denied, "network rule %q allows more than the spore's %s", wanted, p.Rules).
				Hint("a precursor can only narrow the network")
		}
	}
	child.Named = slices.DeleteFunc(child.Named, func(t Target) bool { return !p.Names(t) })
	return child, nil
}

// probes gives one target for each class of targets that the rules can tell apart. A literal * stands for a label that no rule
// names, and 0 for a port that no rule names.
func probes(rules List) []Target {
	hosts, ports := map[string]bool{}, map[uint16]bool{}
	var targets []Target
	for _, rule := range rules {
		ports[rule.Port] = true
	}
	for _, rule := range rules {
		if !hosts[rule.Host] {
			hosts[rule.Host] = true
			for port := range ports {
				targets = append(targets, Target{rule.Host, port})
			}
		}
	}
	return targets
}

// Use is one connection or request, for Suggest.
type Use struct {
	Target
	// Method is empty where requests were not seen.
	Method string
	// Private marks a target that needs a rule with its port.
	Private bool
}

// Rule is the plainest rule that allows the use, whatever its method.
func (u Use) Rule() Rule {
	if u.Private || u.Local() || u.Port != 80 && u.Port != 443 {
		return Rule{Pattern: Pattern(u.Target)}
	}
	return Rule{Pattern: Pattern{Host: u.Host}}
}

// Suggest gives a short list that allows every use. It limits methods only for hosts where the method of every use is known.
func Suggest(uses []Use) List {
	rules := map[Pattern]Rule{}
	for _, use := range uses {
		rule := use.Rule()
		if IsMethod(use.Method) {
			rule.Methods = []string{use.Method}
		}
		if earlier, ok := rules[rule.Pattern]; ok {
			rule.Methods = pool(earlier.Methods, rule.Methods)
		}
		rules[rule.Pattern] = rule
	}
	list := List{}
	for _, rule := range rules {
		// A rule with a port overrides the one without, so it has to allow as much.
		if general, ok := rules[Pattern{Host: rule.Host}]; ok && (rule.Port == 80 || rule.Port == 443) {
			rule.Methods = pool(general.Methods, rule.Methods)
		}
		list = append(list, rule)
	}
	slices.SortFunc(list, func(a, b Rule) int {
		return cmp.Or(strings.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	})
	return list
}
