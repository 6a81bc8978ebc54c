package frontmatter

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// Rule gives one key its meaning.
type Rule struct {
	Key string
	// Example is a good value, as it would be typed. The key takes a list if this starts with [.
	Example  string
	Required bool
	// MayBeEmpty allows the key with no value, which is the same as leaving it out.
	MayBeEmpty bool
	// Set checks and stores the values: exactly one, unless the key takes a list.
	Set func(values []string) error
}

// Apply passes each field to its rule. It refuses an unknown key, a missing required key, and a field that was written in the
// body by mistake.
func (d *Document) Apply(rules []Rule) error {
	if err := d.refuseStray(rules); err != nil {
		return err
	}
	for _, field := range d.Fields {
		i := slices.IndexFunc(rules, func(rule Rule) bool { return rule.Key == field.Key })
		if i < 0 {
			var known []string
			for _, rule := range rules {
				known = append(known, rule.Key)
			}
			return d.Errorf(field.Line, "unknown key %.40q", field.Key).Hint("%s", suggest.Hint(field.Key, known))
		}
		if err := d.apply(rules[i], field); err != nil {
			return err
		}
	}
	for _, rule := range rules {
		if _, set := d.Field(rule.Key); rule.Required && !set {
			return d.Errorf(d.closing, "%s is missing", rule.Key).Hint("add a line such as %s: %s", rule.Key, rule.Example)
		}
	}
	return nil
}

// refuseStray refuses a field on the body's first line, where it would silently have no effect. A sentence that merely begins
// with a key is accepted, because it has more words than the key's example.
func (d *Document) refuseStray(rules []Rule) error {
	n := d.closing + 1
	for n <= len(d.lines) && d.line(n) == "" {
		n++
	}
	if n > len(d.lines) || d.BodyIsData {
		return nil
	}
	key, rest, found := strings.Cut(d.line(n), ":")
	key, _ = textfile.Value(key)
	value, _ := textfile.Value(rest)
	i := slices.IndexFunc(rules, func(rule Rule) bool { return rule.Key == key })
	if !found || i < 0 || !strings.HasPrefix(value, "[") && len(strings.Fields(value)) > len(strings.Fields(rules[i].Example)) {
		return nil
	}
	return d.Errorf(n, "%.80q is below the closing ---, where it is text and sets nothing", d.line(n)).
		Hint("move it above line %d, or reword it if it is meant as text", d.closing)
}

func (d *Document) apply(rule Rule, field Field) error {
	refuse := func(cause string) *fault.Error {
		return d.Errorf(field.Line, "%s%.300s", field.Key, cause).Hint("write it like %s: %s", rule.Key, rule.Example)
	}
	switch list := strings.HasPrefix(rule.Example, "["); {
	case !field.List && (len(field.Values) == 0 || field.Values[0] == ""):
		if rule.MayBeEmpty {
			return nil
		}
		return refuse(" has no value")
	case list && !field.List:
		return refuse(" takes a list in brackets")
	case !list && field.List:
		return refuse(" takes one value, not a list")
	}
	failure := fault.From(rule.Set(field.Values), fault.BadDefinition)
	if failure == nil {
		return nil
	}
	if failure.Next != "" {
		return refuse(": "+failure.Message).Hint("%s", failure.Next)
	}
	return refuse(": " + failure.Message)
}

// One is a Set that parses a single value into a variable.
func One[T any](into *T, parse func(string) (T, error)) func([]string) error {
	return func(values []string) (err error) {
		*into, err = parse(values[0])
		return err
	}
}

// Each is a Set that parses a list into a variable, dropping repeats. An empty list is not nil.
func Each[T any](into *[]T, parse func(string) (T, error)) func([]string) error {
	return func(values []string) error {
		*into = make([]T, 0, len(values))
		seen := map[string]bool{}
		for _, value := range values {
			item, err := parse(value)
			if err != nil {
				return err
			}
			if !seen[value] {
				seen[value], *into = true, append(*into, item)
			}
		}
		return nil
	}
}

// Pair is a Set that parses a list of two values. what names them, as in "soft and hard".
func Pair[A, B any](what string, a *A, parseA func(string) (A, error), b *B, parseB func(string) (B, error)) func([]string) error {
	return func(values []string) (err error) {
		if len(values) != 2 {
			return fault.New(fault.BadDefinition, "it takes two values, %s, not %d", what, len(values))
		}
		if *a, err = parseA(values[0]); err == nil {
			*b, err = parseB(values[1])
		}
		return err
	}
}

// Text is the parser of a value that is taken as written.
func Text(value string) (string, error) { return value, nil }

// OneOf is the parser of a value from a fixed set.
func OneOf[T ~string](choices ...string) func(string) (T, error) {
	return func(value string) (T, error) {
		if !slices.Contains(choices, value) {
			return "", fault.New(fault.BadDefinition, "unknown value %.40q", value).Hint("%s", suggest.Hint(value, choices))
		}
		return T(value), nil
	}
}
