// Package answer checks an agent's answer against a JSON Schema.
package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// The failures of this package.
const (
	BadSchema fault.Type = "BAD_SCHEMA"
	Invalid   fault.Type = "INVALID_ANSWER"
)

// MaxSchemaBytes caps a schema file.
const MaxSchemaBytes = 256 << 10

// Schema is a compiled JSON Schema, draft 7 or 2020-12.
type Schema struct {
	// Text is the schema on one line.
	Text     string
	resolved *jsonschema.Resolved
}

// Compile reads the text of the named file. It fetches nothing, so a $ref must be to the same file.
func Compile(name string, text []byte) (*Schema, error) {
	decoded, err := textfile.Text(BadSchema, name, text)
	if err != nil {
		return nil, err
	}
	text = []byte(decoded)
	var parsed jsonschema.Schema
	if err := json.Unmarshal(text, &parsed); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			name = fmt.Sprintf("%s:%d", name, 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
		}
		return nil, fault.New(BadSchema, "%s: not a JSON Schema: %w", name, err)
	}
	var line bytes.Buffer
	_ = json.Compact(&line, text)
	parsed.Schema = canonicalDraft(parsed.Schema)
	resolved, err := parsed.Resolve(nil)
	if err == nil {
		// The library tells an unsupported draft only when it validates.
		probe, _ := (&jsonschema.Schema{Schema: parsed.Schema}).Resolve(nil)
		err = probe.Validate(nil)
	}
	if err == nil {
		err = cmp.Or(checkTypes(&parsed), checkDemands(parsed))
	}
	if err != nil {
		return nil, fault.New(BadSchema, "%s: %w", name, err)
	}
	return &Schema{Text: line.String(), resolved: resolved}, nil
}

// Check returns a valid answer as one line of JSON. It forgives a code fence around the whole.
func (s *Schema) Check(text string) (string, error) {
	text = strings.TrimSpace(text)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(fenced, "json"), "JSON"), "```")
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", fault.New(Invalid, "the answer is not one JSON value: %w", err)
	}
	numbers, err := scan(text)
	if err != nil {
		return "", fault.New(Invalid, "the answer is ambiguous: %w", err)
	}
	resolved, err := exactFor(s.resolved, numbers)
	if err != nil {
		return "", err
	}
	if err := resolved.Validate(value); err != nil {
		return "", fault.New(Invalid, "the answer does not match the schema: %w", err)
	}
	var line bytes.Buffer
	err = json.Compact(&line, []byte(text))
	return line.String(), err
}

// scan returns the numbers in valid JSON. It refuses a repeated key, since readers differ on which one counts.
func scan(text string) (numbers map[float64]bool, err error) {
	numbers = map[float64]bool{}
	tokens := json.NewDecoder(strings.NewReader(text))
	var value func()
	value = func() {
		switch token, _ := tokens.Token(); token := token.(type) {
		case float64:
			numbers[token] = true
		case json.Delim:
			for keys := map[json.Token]bool{}; tokens.More(); value() {
				if token == '{' {
					key, _ := tokens.Token()
					if keys[key] {
						err = fmt.Errorf("an object has the key %.80q twice", key)
					}
					keys[key] = true
				}
			}
			_, _ = tokens.Token()
		}
	}
	value()
	return numbers, err
}
