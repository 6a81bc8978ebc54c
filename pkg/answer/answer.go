// Package answer checks an agent's answer against a JSON Schema.
package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/textfile"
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
	resolved, err := parsed.Resolve(nil)
	if err == nil {
		// The library tells an unsupported draft only when it validates.
		probe, _ := (&jsonschema.Schema{Schema: parsed.Schema}).Resolve(nil)
		err = probe.Validate(nil)
	}
	if err == nil {
		err = checkTypes(&parsed)
	}
	if err != nil {
		return nil, fault.New(BadSchema, "%s: %w", name, err)
	}
	return &Schema{Text: line.String(), resolved: resolved}, nil
}

// checkTypes finds a misspelt type, which no answer could ever match, before money is spent on it.
func checkTypes(root *jsonschema.Schema) error {
	for pending := []*jsonschema.Schema{root}; len(pending) > 0; pending = pending[1:] {
		schema := pending[0]
		if schema == nil {
			continue
		}
		for _, name := range append(schema.Types, schema.Type) {
			switch name {
			case "", "object", "array", "string", "number", "integer", "boolean", "null":
			default:
				return fmt.Errorf("%q is not a type; use object, array, string, number, integer, boolean or null", name)
			}
		}
		pending = append(pending, schema.Items, schema.AdditionalProperties)
		for _, list := range [][]*jsonschema.Schema{schema.AllOf, schema.AnyOf, schema.OneOf, schema.PrefixItems} {
			pending = append(pending, list...)
		}
		for _, named := range []map[string]*jsonschema.Schema{schema.Properties, schema.Defs, schema.Definitions} {
			for _, child := range named {
				pending = append(pending, child)
			}
		}
	}
	return nil
}

// Check returns a valid answer as one line of JSON. It forgives a code fence around the whole.
func (s *Schema) Check(text string) (string, error) {
	text = strings.TrimSpace(text)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", fault.New(Invalid, "the answer is not one JSON value: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return "", fault.New(Invalid, "the answer does not match the schema: %w", err)
	}
	var line bytes.Buffer
	err := json.Compact(&line, []byte(text))
	return line.String(), err
}
