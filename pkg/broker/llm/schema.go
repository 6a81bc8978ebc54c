package llm

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
)

// setSchema asks the provider to make the answer match a JSON Schema, where the provider can. The runner checks the answer anyway.
func (c *controls) setSchema(schema string, hasTools bool) {
	root := gjson.Parse(schema)
	// Most servers apply the schema to the whole reply, so the model could not call a tool.
	if root.Get("type").Str != "object" || !c.sends("schema") || !c.SchemasBesideTools && (hasTools || !c.Schemas) {
		return
	}
	var form strictForm
	strict := form.restate(root)
	claude := c.route.API == protocol.Messages || c.cacheControl
	switch {
	case claude && form.impossible:
		return
	case c.route.API == protocol.Messages:
		c.set("output_config.format", `{"type":"json_schema","schema":`+strict+"}")
		return
	}
	enforced := claude || !form.impossible && !form.optional
	if enforced {
		schema = strict
	}
	format := `"name":"answer","strict":` + strconv.FormatBool(enforced) + `,"schema":` + schema
	if c.route.API == protocol.Responses {
		c.set("text.format", `{"type":"json_schema",`+format+"}")
	} else {
		c.set("response_format", `{"type":"json_schema","json_schema":{`+format+"}}")
	}
}

// strictForm restates a schema in the subset that providers enforce, where every object lists all its members.
// It leaves out limits such as a minimum, which the model reads in the prompt.
type strictForm struct {
	// impossible says that the subset would rule out answers that the schema is meant to allow.
	impossible bool
	// optional says that some member is not required, which OpenAI's subset cannot express.
	optional bool
}

func (f *strictForm) restate(schema gjson.Result) string {
	var kept []string
	var typed bool
	for key, value := range schema.ForEach {
		switch key.Str {
		case "type", "enum", "const":
			typed = true
		case "$ref":
			typed, f.impossible = true, f.impossible || !strings.HasPrefix(value.Str, "#/$defs/")
		case "anyOf":
			typed, value.Raw = true, f.each(value)
		case "properties", "$defs":
			value.Raw = f.each(value)
		case "items":
			value.Raw = f.restate(value)
		case "required", "description", "title":
		case "additionalProperties":
			f.impossible = f.impossible || value.Type != gjson.False
			continue
		case "oneOf", "allOf", "if", "patternProperties", "unevaluatedProperties", "prefixItems", "dependentSchemas", "dependentRequired", "dependencies", "minProperties":
			f.impossible = true
		default:
			continue
		}
		kept = append(kept, key.Raw+":"+value.Raw)
	}
	is := func(kind string) bool {
		return slices.ContainsFunc(schema.Get("type").Array(), func(listed gjson.Result) bool { return listed.Str == kind })
	}
	f.impossible = f.impossible || !typed || is("array") && !schema.Get("items").Exists()
	if is("object") {
		members, required := schema.Get("properties").Map(), schema.Get("required").Array()
		unlisted := slices.ContainsFunc(required, func(name gjson.Result) bool { return !members[name.Str].Exists() })
		f.impossible, f.optional = f.impossible || len(members) == 0 || unlisted, f.optional || len(required) < len(members)
		kept = append(kept, `"additionalProperties":false`)
	}
	return "{" + strings.Join(kept, ",") + "}"
}

// each restates the schemas in an array or an object.
func (f *strictForm) each(schemas gjson.Result) string {
	var restated []string
	for name, schema := range schemas.ForEach {
		if text := f.restate(schema); schemas.IsArray() {
			restated = append(restated, text)
		} else {
			restated = append(restated, name.Raw+":"+text)
		}
	}
	if schemas.IsArray() {
		return "[" + strings.Join(restated, ",") + "]"
	}
	return "{" + strings.Join(restated, ",") + "}"
}
