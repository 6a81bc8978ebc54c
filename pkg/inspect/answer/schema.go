package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// MaxDepth is how deeply a schema's objects and arrays may nest.
const MaxDepth = 256

// location stands for the schema's own address, against which a $ref is resolved.
const location = "spore:///schema"

// Schema is a compiled JSON Schema.
type Schema struct {
	// Text is the schema on one line.
	Text     string
	compiled *jsonschema.Schema
}

// Compile reads the text of the named file. It fetches nothing, so a $ref must be to the same file.
func Compile(name string, text []byte) (*Schema, error) {
	decoded, err := textfile.Text(fault.BadSchema, name, text)
	if err != nil {
		return nil, err
	}
	tooDeep := fault.New(fault.BadSchema, "%s: it is nested more than %d levels deep", name, MaxDepth).Hint("use $ref for what repeats")
	if err := json.Unmarshal([]byte(decoded), new(json.RawMessage)); err != nil {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return nil, tooDeep
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			name = fmt.Sprintf("%s:%d", name, 1+strings.Count(decoded[:syntax.Offset], "\n"))
		}
		return nil, fault.New(fault.BadSchema, "%s: not a JSON Schema: %w", name, err)
	}
	if found := scan(decoded); found.depth > MaxDepth {
		return nil, tooDeep
	} else if found.vast != "" {
		return nil, fault.New(fault.BadSchema, "%s: the number %.80s is out of range", name, found.vast)
	}
	compiled, err := compile(decoded)
	if err != nil {
		return nil, fault.New(fault.BadSchema, "%s: %w", name, err)
	}
	var line bytes.Buffer
	_ = json.Compact(&line, []byte(decoded))
	return &Schema{Text: line.String(), compiled: compiled}, nil
}

func compile(text string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSpelling(document, nil), checkDemands(document)); err != nil {
		return nil, err
	}
	compiled, err := compileAs(jsonschema.Draft2020, document)
	if err == nil {
		return compiled, nil
	}
	// A schema that names no draft may use draft 7's syntax, such as a list under items.
	if older, failure := compileAs(jsonschema.Draft7, document); failure == nil && !usesNewerKeywords(text) {
		return older, nil
	}
	return nil, explain(err)
}

// usesNewerKeywords finds what draft 7 would silently leave unchecked.
func usesNewerKeywords(text string) bool {
	return slices.ContainsFunc(newerKeywords, func(keyword string) bool { return strings.Contains(text, `"`+keyword+`"`) })
}

func compileAs(draft *jsonschema.Draft, document any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.AssertFormat()
	compiler.UseRegexpEngine(compilePattern)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default reads files
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// explain names a misspelt type, which no answer could ever match, in plainer words than the library's.
func explain(err error) error {
	if unloaded, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("it refers to %.200s, and nothing outside the file is read", strings.TrimPrefix(unloaded.URL, "spore:///"))
	}
	invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err)
	if !ok {
		return errors.New(strings.ReplaceAll(describe(err), location, ""))
	}
	err = errors.New("not a JSON Schema: " + describe(invalid.Err))
	if failure, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
		flaws(failure, func(flaw *jsonschema.ValidationError) bool {
			if enum, ok := flaw.ErrorKind.(*kind.Enum); ok {
				if name, ok := enum.Got.(string); ok {
					err = fmt.Errorf("%.80q is not a type; use object, array, string, number, integer, boolean or null", name)
				}
			}
			return true
		})
	}
	return err
}

var (
	newerKeywords = strings.Fields("prefixItems unevaluatedItems unevaluatedProperties dependentRequired dependentSchemas minContains maxContains $dynamicRef")
	olderKeywords = strings.Fields(`$ref $defs definitions $comment $anchor default examples type enum const format allOf anyOf oneOf not if then else
		multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern contentEncoding contentMediaType
		items additionalItems minItems maxItems uniqueItems contains
		properties patternProperties additionalProperties propertyNames minProperties maxProperties required dependencies`)
)

// checkDemands refuses a sample answer, or a wrapper around the real schema, that was given as the schema. Every answer would
// match it.
func checkDemands(document any) error {
	root, _ := document.(map[string]any)
	unknown := false
	for key := range root {
		if slices.Contains(olderKeywords, key) || slices.Contains(newerKeywords, key) {
			return nil
		}
		unknown = unknown || !slices.Contains([]string{"$schema", "$id", "title", "description"}, key)
	}
	switch {
	case !unknown:
		return nil
	case root["schema"] != nil:
		return errors.New(`it checks nothing; give only what is under "schema"`)
	}
	return errors.New(`it checks nothing; a JSON Schema looks like {"type": "object", "properties": {"name": {"type": "string"}}}`)
}
