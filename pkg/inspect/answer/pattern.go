package answer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compilePattern prefers Go's engine, which takes linear time. Lookaround and back-references need ECMAScript's.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	pattern, err := spellProperties(pattern)
	if err != nil {
		return nil, err
	}
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	return backtracking{compiled}, nil
}

// classSyntax finds property escapes, and the syntax that decides whether one is inside brackets.
var classSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\[pP]\{[\w=]+\}|\\.|\[:\^?[a-z]+:\]|[\[\]]`)
})

// spellProperties rewrites ECMAScript's property escapes in forms that both engines know.
func spellProperties(pattern string) (_ string, err error) {
	inClass := false
	return classSyntax().ReplaceAllStringFunc(pattern, func(token string) string {
		if token == "[" || token == "]" {
			inClass = token == "["
		}
		if !strings.HasPrefix(token, `\p{`) && !strings.HasPrefix(token, `\P{`) {
			return token
		}
		name := token[3 : len(token)-1]
		if table, ok := emojiProperties[name]; ok {
			ranges := classRanges(table, token[1] == 'P')
			if inClass {
				return ranges
			}
			return "[" + ranges + "]"
		}
		for _, prefix := range []string{"Script=", "sc=", "General_Category=", "gc="} {
			name = strings.TrimPrefix(name, prefix)
		}
		name = cmp.Or(unicode.CategoryAliases[name], name)
		plain := token[:3] + name + "}"
		if _, unknown := regexp.Compile(plain); unknown != nil && unicode.Properties[name] == nil {
			err = fmt.Errorf("the Unicode property %.60s is not known; use a category such as \\p{L}, a script, or a range of characters", name)
		}
		return plain
	}), err
}

// classRanges writes an entry of emojiProperties, or its complement, as the inside of a character class.
func classRanges(table string, negated bool) string {
	var class strings.Builder
	var next rune
	for span := range strings.FieldsSeq(table) {
		from, to, _ := strings.Cut(span, "-")
		first, _ := strconv.ParseInt(from, 16, 32)
		last, _ := strconv.ParseInt(cmp.Or(to, from), 16, 32)
		if negated {
			fmt.Fprintf(&class, "%c-%c", next, first-1)
		} else {
			fmt.Fprintf(&class, "%c-%c", first, last)
		}
		next = rune(last) + 1
	}
	if negated {
		fmt.Fprintf(&class, "%c-%c", next, unicode.MaxRune)
	}
	return class.String()
}

type backtracking struct{ *regexp2.Regexp }

func (b backtracking) MatchString(text string) bool {
	matched, _ := b.Regexp.MatchString(text) // it fails only on a timeout, and has none
	return matched
}
