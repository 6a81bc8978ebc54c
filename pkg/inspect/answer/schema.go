package answer

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// canonicalDraft forgives the scheme and the last #, of which the library wants just one spelling.
func canonicalDraft(address string) string {
	_, rest, _ := strings.Cut(strings.TrimSuffix(address, "#"), "://")
	switch rest {
	case "json-schema.org/draft-07/schema":
		return "http://" + rest + "#"
	case "json-schema.org/draft/2020-12/schema":
		return "https://" + rest
	}
	return address
}

// parts lists a schema and all that are within it.
func parts(root *jsonschema.Schema) []*jsonschema.Schema {
	all := []*jsonschema.Schema{root}
	for i := 0; i < len(all); i++ {
		s := all[i]
		within := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, s.ItemsArray, []*jsonschema.Schema{
			s.Items, s.AdditionalItems, s.UnevaluatedItems, s.Contains, s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames,
			s.Not, s.If, s.Then, s.Else,
		})
		for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.DependentSchemas, s.Defs, s.Definitions} {
			within = slices.AppendSeq(within, maps.Values(named))
		}
		all = append(all, slices.DeleteFunc(within, func(part *jsonschema.Schema) bool { return part == nil })...)
	}
	return all
}

// checkTypes finds a misspelt type, which no answer could ever match, before money is spent on it.
func checkTypes(root *jsonschema.Schema) error {
	for _, schema := range parts(root) {
		for _, name := range append(schema.Types, schema.Type) {
			switch name {
			case "", "object", "array", "string", "number", "integer", "boolean", "null":
			default:
				return fmt.Errorf("%q is not a type; use object, array, string, number, integer, boolean or null", name)
			}
		}
	}
	return nil
}

// checkDemands finds a sample answer or a wrapper in the place of a schema, which every answer would match.
func checkDemands(root jsonschema.Schema) error {
	unknown := root.Extra
	root.Extra, root.PropertyOrder, root.Schema, root.ID, root.Title, root.Description = nil, nil, "", "", "", ""
	switch {
	case len(unknown) == 0 || !reflect.ValueOf(root).IsZero():
		return nil
	case unknown["schema"] != nil:
		return errors.New(`it checks nothing; give only what is under "schema"`)
	}
	return errors.New(`it checks nothing; a JSON Schema looks like {"type": "object", "properties": {"name": {"type": "string"}}}`)
}

func hasFraction(s *jsonschema.Schema) bool {
	return s.MultipleOf != nil && *s.MultipleOf != math.Trunc(*s.MultipleOf)
}

// exactFor lets those numbers pass that are multiples in decimal. The library divides in binary, where 19.99 is no multiple of 0.01.
func exactFor(resolved *jsonschema.Resolved, numbers map[float64]bool) (*jsonschema.Resolved, error) {
	if !slices.ContainsFunc(parts(resolved.Schema()), hasFraction) {
		return resolved, nil
	}
	root := resolved.Schema().CloneSchemas()
	for _, s := range parts(root) {
		if !hasFraction(s) {
			continue
		}
		var missed []any
		for number := range numbers {
			if quotient := number / *s.MultipleOf; quotient != math.Trunc(quotient) && new(big.Rat).Quo(decimal(number), decimal(*s.MultipleOf)).IsInt() {
				missed = append(missed, number)
			}
		}
		if missed != nil {
			s.AllOf = append(slices.Clip(s.AllOf), &jsonschema.Schema{If: &jsonschema.Schema{Enum: missed}, Else: &jsonschema.Schema{MultipleOf: s.MultipleOf}})
			s.MultipleOf = nil
		}
	}
	return root.Resolve(nil)
}

func decimal(number float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', -1, 64))
	return exact
}
