package action

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/fault"
)

// These limits are small because a person has to read the whole command, perhaps on a phone.
const (
	maxArguments = 16
	maxValue     = 1000
)

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[a-z][A-Za-z0-9_]*\}`) })

// Argument is a part of the command that the agent chooses. One of its types is set.
type Argument struct {
	Name    string   `json:"name"`
	OneOf   []string `json:"oneOf,omitempty"`
	Range   []uint64 `json:"range,omitempty"`
	Matches string   `json:"matches,omitempty"`
	// Text is the maximum length of a free-text argument, in characters.
	Text int `json:"text,omitempty"`

	types   int
	pattern *regexp.Regexp
}

func argumentsIn(words []string) (all []Argument) {
	seen := map[string]bool{}
	for _, found := range placeholder().FindAllString(strings.Join(words, " "), -1) {
		if !seen[found] {
			seen[found], all = true, append(all, Argument{Name: strings.Trim(found, "{}")})
		}
	}
	return all
}

func (a *Argument) rules() []frontmatter.Rule {
	rule := func(kind, example string, set func([]string) error) frontmatter.Rule {
		return frontmatter.Rule{Key: a.Name + "." + kind, Example: example, Set: func(values []string) error {
			a.types++
			return set(values)
		}}
	}
	return []frontmatter.Rule{
		rule("oneOf", "[nginx, redis]", a.setChoices), rule("range", "[1, 10]", a.setRange),
		rule("matches", "v[0-9]+", a.setPattern), rule("text", "200", a.setLength),
	}
}

func (a *Argument) setChoices(choices []string) error {
	if a.OneOf = choices; len(choices) == 0 || !Visible(strings.Join(choices, "")) {
		return errors.New("it takes at least one choice, and only characters that can be shown")
	}
	return nil
}

func (a *Argument) setRange(bounds []string) error {
	a.Range = make([]uint64, 2)
	err := frontmatter.Pair("the minimum and the maximum", &a.Range[0], whole, &a.Range[1], whole)(bounds)
	if err == nil && a.Range[0] > a.Range[1] {
		err = errors.New("the minimum must come first")
	}
	return err
}

// whole parses a whole number. It refuses 010, which some programs read as eight.
func whole(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || strconv.FormatUint(n, 10) != text {
		return 0, fmt.Errorf("%.40q is not a whole number, zero or more", text)
	}
	return n, nil
}

func (a *Argument) setPattern(values []string) (err error) {
	// Compile the pattern by itself first. Otherwise a stray bracket could escape from the anchors.
	if _, err = regexp.Compile(values[0]); err == nil {
		a.Matches = values[0]
		a.pattern, err = regexp.Compile(`\A(?:` + a.Matches + `)\z`)
	}
	return err
}

func (a *Argument) setLength(values []string) (err error) {
	if a.Text, err = strconv.Atoi(values[0]); err != nil || a.Text < 1 || a.Text > maxValue {
		return fmt.Errorf("it takes the maximum number of characters, from 1 to %d", maxValue)
	}
	return nil
}

func (a Argument) describe() string {
	switch {
	case a.OneOf != nil:
		return "one of " + strings.Join(a.OneOf, ", ")
	case a.Range != nil:
		return fmt.Sprintf("a number from %d to %d", a.Range[0], a.Range[1])
	case a.pattern != nil:
		return "text that matches " + a.Matches
	}
	return fmt.Sprintf("text of at most %d characters", a.Text)
}

func (a Argument) check(value string) error {
	var fits bool
	switch length := utf8.RuneCountInString(value); {
	case a.OneOf != nil:
		fits = slices.Contains(a.OneOf, value)
	case a.Range != nil:
		n, err := whole(value)
		fits = err == nil && n >= a.Range[0] && n <= a.Range[1]
	case length > maxValue:
	case !Visible(value):
		return fault.New(fault.Usage, "%s holds a character that cannot be shown", a.Name).Hint("write one line of plain text")
	case value == "" || strings.ContainsAny(value[:1], "-+@ "):
		return fault.New(fault.Usage, "%s must not be empty, or begin with -, +, @ or a space, since a program could take it for an option", a.Name)
	case slices.Contains(strings.Split(value, "/"), ".."):
		return fault.New(fault.Usage, "%s must not hold .. as a part of a path", a.Name)
	case a.pattern != nil:
		fits = a.pattern.MatchString(value)
	default:
		fits = length <= a.Text
	}
	if !fits {
		return fault.New(fault.Usage, "%s must be %s, and %.60q is not", a.Name, a.describe(), value)
	}
	return nil
}

// Visible reports whether a text is one line with no invisible characters.
func Visible(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	})
}

// Fill checks the values, and returns the command's words. A value never adds a word, and a {name} inside a value is not
// expanded.
func (a *Action) Fill(values map[string]string) ([]string, error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.ContainsFunc(a.Arguments, func(known Argument) bool { return known.Name == name }) {
			return nil, fault.New(fault.Usage, "%s has no argument %.40q", a.Name, name).Hint("it is %s", a.Usage())
		}
	}
	for _, argument := range a.Arguments {
		value, given := values[argument.Name]
		if !given {
			return nil, fault.New(fault.Usage, "%s is missing", argument.Name).Hint("it is %s", a.Usage())
		}
		if err := argument.check(value); err != nil {
			return nil, err
		}
	}
	words := make([]string, len(a.Run))
	for i, word := range a.Run {
		words[i] = placeholder().ReplaceAllStringFunc(word, func(found string) string { return values[strings.Trim(found, "{}")] })
	}
	return words, nil
}
