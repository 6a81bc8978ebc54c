package answer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// checkingKeywords are those whose loss would let a wrong answer pass. Very short ones, such as "not", are left out because
	// too many words are near them.
	checkingKeywords = slices.Concat(newerKeywords, strings.Fields(`$ref type enum const format allOf anyOf oneOf
		multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern
		items additionalItems minItems maxItems uniqueItems contains
		properties patternProperties additionalProperties propertyNames minProperties maxProperties required dependencies`))
	// The value of each of these is a schema, or a list of schemas.
	holdSchemas = strings.Fields(`allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains
		additionalProperties unevaluatedProperties propertyNames`)
	// The value of each of these maps the author's own names to schemas.
	holdNamedSchemas = strings.Fields("properties patternProperties dependentSchemas dependencies $defs definitions")
)

// checkSpelling refuses a keyword that is a slip of the hand away from a real one. JSON Schema ignores unknown keywords, so
// "requird" would silently check nothing. Other unknown keywords are allowed. at is the path to the schema.
func checkSpelling(schema any, at []string) error {
	if list, ok := schema.([]any); ok {
		for i, item := range list {
			if err := checkSpelling(item, append(at, strconv.Itoa(i))); err != nil {
				return err
			}
		}
	}
	object, _ := schema.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		switch {
		case slices.Contains(holdSchemas, key):
			if err := checkSpelling(object[key], append(at, key)); err != nil {
				return err
			}
		case slices.Contains(holdNamedSchemas, key):
			named, _ := object[key].(map[string]any)
			for _, name := range slices.Sorted(maps.Keys(named)) {
				if err := checkSpelling(named[name], append(at, key, name)); err != nil {
					return err
				}
			}
		case !slices.Contains(olderKeywords, key) && !slices.Contains(newerKeywords, key):
			// Beside the real keyword, a similar one is probably the author's own.
			if meant := meantKeyword(key); meant != "" && object[meant] == nil {
				return fmt.Errorf("%q, at /%.200s, is not a keyword and would check nothing; write %q, or start a keyword of your own with x-", key, strings.Join(at, "/"), meant)
			}
		}
	}
	return nil
}

// meantKeyword returns the keyword that a word is a misspelling of, or "". It is stricter than a suggestion, since a false match
// refuses a good schema.
func meantKeyword(word string) (meant string) {
	const longKeyword = 10
	if word = strings.ToLower(word); word == "" || word == "cost" { // an ordinary word, though it is near "const"
		return ""
	}
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	least := 3
	for _, keyword := range checkingKeywords {
		lower := strings.ToLower(keyword)
		if word[0] != lower[0] || len(word) > len(lower)+2 {
			continue
		}
		distance := levenshtein.ComputeDistance(word, lower)
		if distance < least && (distance < 2 || len(lower) >= longKeyword || slices.Equal(letters(word), letters(lower))) {
			meant, least = keyword, distance
		}
	}
	return meant
}
