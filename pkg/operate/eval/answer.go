package eval

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
)

// wrongAnswer returns what is wrong with an answer, or "" if it is right.
func wrongAnswer(row Row, answer string) string {
	if row.Expected != "" && !same(row.Expected, answer) {
		what, got := "the answer", answer
		if field, found := fieldFor(row, answer); found {
			what, got = "the answer's "+plain.Line(field.Name, 60), field.Value
		}
		if !same(row.Expected, got) {
			return fmt.Sprintf("%s is not %s: %s", what, plain.Line(row.Expected, 60), plain.Line(got, 100))
		}
	}
	for _, word := range row.Contains {
		if !hasWord(answer, word) && !hasWord(answer, plainNumber(word)) {
			return fmt.Sprintf("the answer lacks %s: %s", plain.Line(word, 60), plain.Line(answer, 100))
		}
	}
	return ""
}

// fieldFor finds the field of a JSON object that has the name of the row's expected column.
func fieldFor(row Row, object string) (input.Field, bool) {
	if !isObject(object) {
		return input.Field{}, false
	}
	return input.Item{Fields: input.FieldsOf(object)}.Field(row.ExpectedColumn)
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// checkExpectable refuses a row that no answer of this schema could pass.
func checkExpectable(row Row, schema string) error {
	schema = strings.TrimPrefix(schema, "\ufeff")
	if row.Expected == "" || isObject(row.Expected) || gjson.Get(schema, "type").Str != "object" {
		return nil
	}
	properties := gjson.Get(schema, "properties").Raw
	if _, found := fieldFor(row, properties); found || !isObject(properties) {
		return nil
	}
	var names []string
	for _, property := range input.FieldsOf(properties) {
		names = append(names, property.Name)
	}
	return fault.New(fault.Usage, "the schema makes the answer an object, and that has no field %q to compare with the column", row.ExpectedColumn).
		Hint("give the column the name of one of its fields (%.200s), and name it with --expected", strings.Join(names, ", "))
}

// same compares two answers. It ignores case and spacing in text, and key order and number formatting in JSON.
func same(expected, answer string) bool {
	if sameJSON(decode(plainNumber(expected)), decode(plainNumber(answer))) {
		return true
	}
	return strings.EqualFold(strings.Join(strings.Fields(expected), " "), strings.Join(strings.Fields(answer), " "))
}

// plainNumber undoes a spreadsheet's formatting of a number: 4,480, 4480.0 and 4.48E+03 all become 4480. Other text is
// unchanged.
func plainNumber(text string) string {
	trimmed := strings.TrimSpace(text)
	switch {
	case matches(`^-?\d{1,3}(,\d{3})+(\.\d+)?$`, trimmed):
		return plainNumber(strings.ReplaceAll(trimmed, ",", ""))
	case matches(`^-?\d+\.0+$`, trimmed):
		whole, _, _ := strings.Cut(trimmed, ".")
		return whole
	case matches(`^-?\d(\.\d{1,14})?[eE][+-]\d\d?$`, trimmed):
		number, _ := strconv.ParseFloat(trimmed, 64)
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

// decode parses JSON. Any other text is returned as a string.
func decode(text string) (value any) {
	if !json.Valid([]byte(text)) {
		return strings.TrimSpace(text)
	}
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		for key, value := range a {
			other, found := b[key]
			ok = ok && found && sameJSON(value, other)
		}
		return ok && len(a) == len(b)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	case json.Number:
		b, _ := b.(json.Number)
		// As float64 values, two different long numbers could compare equal.
		x, _, errX := big.ParseFloat(string(a), 10, 1024, big.ToNearestEven)
		y, _, errY := big.ParseFloat(string(b), 10, 1024, big.ToNearestEven)
		return errX == nil && errY == nil && x.Cmp(y) == 0
	}
	return a == b
}

var thousands = regexp.MustCompile(`\b\d{1,3}([, \x{a0}\x{202f}]\d{3})+\b`)

// hasWord looks for a whole word or number, ignoring case and thousands separators. In scripts that put no spaces between
// words, such as Chinese, any substring matches.
func hasWord(text, word string) bool {
	const spaced = `\p{Latin}\p{Greek}\p{Cyrillic}\d`
	before, after := "", ""
	switch word = strings.TrimSpace(word); {
	case matches(`^\d`, word): // 0.42 does not contain 42
		before = `(^|[^` + spaced + `.]|(^|\D)\.)`
	case matches(`^[`+spaced+`]`, word):
		before = `(^|[^` + spaced + `])`
	}
	switch {
	case matches(`^\d+$`, word): // 42.5 does not contain 42, but 42.00 does
		after = `(\.0+)?($|[^` + spaced + `.]|\.($|\D))`
	case matches(`[`+spaced+`]$`, word):
		after = `($|[^` + spaced + `])`
	}
	pattern := `(?i)` + before + regexp.QuoteMeta(without(word, separators)) + after
	// A space may separate thousands, or two different numbers, so try the text both ways.
	return matches(pattern, without(text, separators)) || matches(pattern, without(text, separators[:1]))
}

var separators = []string{",", " ", "\u00a0", "\u202f"}

// without removes thousands separators from the numbers in a text.
func without(text string, separators []string) string {
	return thousands.ReplaceAllStringFunc(text, func(number string) string {
		for _, separator := range separators {
			number = strings.ReplaceAll(number, separator, "")
		}
		return number
	})
}

func matches(pattern, text string) bool {
	found, _ := regexp.MatchString(pattern, text)
	return found
}
