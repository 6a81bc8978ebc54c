// Package answer checks an agent's answer against a JSON Schema.
//
// A bad answer or schema can make the check take exponential time, and it cannot be interrupted. So only the separate process
// spore-schema links this package.
package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

const (
	// maxFlaws is how many of an answer's flaws are named.
	maxFlaws = 10
	// maxExponent is past the range of a float64. Numbers are compared exactly, at a cost that grows with it.
	maxExponent = 400
)

// Check returns a valid answer as one line of JSON. It accepts an answer that is wrapped in a code fence.
func (s *Schema) Check(text string) (string, error) {
	text = strings.TrimSpace(text)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(fenced, "json"), "JSON"), "```")
	}
	var line bytes.Buffer
	if err := json.Compact(&line, []byte(text)); err != nil {
		return "", fault.New(fault.InvalidAnswer, "the answer is not one JSON value: %w", err)
	}
	if found := scan(text); found.repeated != nil {
		return "", fault.New(fault.InvalidAnswer, "the answer is ambiguous: an object has the key %.80q twice", found.repeated)
	} else if found.vast != "" {
		return "", fault.New(fault.InvalidAnswer, "the answer is not one JSON value: the number %.80s is out of range", found.vast)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = s.compiled.Validate(value)
	}
	if err != nil {
		return "", fault.New(fault.InvalidAnswer, "the answer does not match the schema: %s", describe(err))
	}
	return line.String(), nil
}

// flaws yields the innermost causes of a failure, which say what is wrong and where.
func flaws(failure *jsonschema.ValidationError, yield func(*jsonschema.ValidationError) bool) bool {
	if len(failure.Causes) == 0 {
		return yield(failure)
	}
	return !slices.ContainsFunc(failure.Causes, func(cause *jsonschema.ValidationError) bool { return !flaws(cause, yield) })
}

// describe is one line of bounded length.
func describe(err error) string {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return plain.Line(err.Error(), 500)
	}
	var lines []string
	whole := flaws(failure, func(flaw *jsonschema.ValidationError) bool {
		if line := plain.Line(strings.TrimPrefix(flaw.Error(), "at '': "), 500); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
		return len(lines) <= maxFlaws
	})
	if slices.Sort(lines); !whole { // the library visits properties in no fixed order
		lines[maxFlaws] = "and more"
	}
	return strings.Join(lines, "; ")
}

// shape is what a JSON decoder would accept silently, but that makes an answer unsafe to check.
type shape struct {
	depth int
	// repeated is a key that an object has twice. Readers differ on which one counts.
	repeated json.Token
	// vast is a number with an exponent past maxExponent.
	vast json.Number
}

func scan(text string) (found shape) {
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	var value func(depth int)
	value = func(depth int) {
		switch token, _ := tokens.Token(); token := token.(type) {
		case json.Number:
			if _, digits, scaled := strings.Cut(strings.ToLower(string(token)), "e"); scaled {
				if exponent, _ := strconv.Atoi(digits); exponent > maxExponent || exponent < -maxExponent {
					found.vast = token
				}
			}
		case json.Delim:
			found.depth = max(found.depth, depth)
			for keys := map[json.Token]bool{}; tokens.More(); value(depth + 1) {
				if token == '{' {
					key, _ := tokens.Token()
					if keys[key] {
						found.repeated = key
					}
					keys[key] = true
				}
			}
			_, _ = tokens.Token()
		}
	}
	value(1)
	return found
}
