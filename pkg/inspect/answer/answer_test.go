package answer_test

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/answer"
)

func TestASchemaIsReadHoweverItWasSaved(t *testing.T) {
	const text, want = "{\r\n\"const\": \"é\"\r\n}\r\n", `{"const":"é"}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, wide} {
		if schema, err := answer.Compile("s.json", []byte(saved)); err != nil || schema.Text != want {
			t.Errorf("%q gives %+v, %v", saved, schema, err)
		}
	}
	// No answer could match what a JSON decoder makes of Latin-1.
	if _, err := answer.Compile("s.json", []byte("{\"const\": \"\xe9\"}")); !fault.Is(err, fault.BadSchema) {
		t.Errorf("Latin-1 gives %v", err)
	}
}

func TestAnswers(t *testing.T) {
	const cents = `{"items": {"properties": {"price": {"$ref": "#/$defs/p"}}}, "$defs": {"p": {"multipleOf": 0.01, "maximum": 19.99}}}`
	for _, c := range []struct {
		schema, text string
		valid        bool
	}{
		{cents, `[{"price": 19.99}, {"price": 0.07}, {"price": 2}, {"price": "free"}]`, true},
		{cents, `[{"price": 19.99}, {"price": 0.075}]`, false},
		{cents, `[{"price": 19.99}, {"price": 29.99}]`, false},
		{`{}`, `{"a": [{"n": 99, "n": 1}]}`, false},
		{`{}`, `{"n": {"n": "n"}, "m": ["n", "n", {}, []]}`, true},
		{`{"$schema": "http://json-schema.org/draft-07/schema", "type": "integer"}`, "```JSON\n1\n```", true},
		{`{"$schema": "https://json-schema.org/draft/2020-12/schema#", "x-note": 1, "type": "integer"}`, "1.5", false},
	} {
		schema, err := answer.Compile("s.json", []byte(c.schema))
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := schema.Check(c.text); c.valid && err != nil || !c.valid && !fault.Is(err, fault.InvalidAnswer) {
				t.Errorf("%s against %s gives %v", c.text, c.schema, err)
			}
		}
	}
}

func TestWhatWouldCheckNothingIsNoSchema(t *testing.T) {
	for _, text := range []string{`{"name": "a", "strict": true, "schema": {"type": "object"}}`, `{"title": "string", "age": "number"}`} {
		if _, err := answer.Compile("s.json", []byte(text)); !fault.Is(err, fault.BadSchema) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestAMisspeltKeywordIsRefused(t *testing.T) {
	for text, why := range map[string]string{
		`{"type": "object", "requird": ["a"]}`:                     `write "required"`,
		`{"type": "object", "reqiured": ["a"]}`:                    `write "required"`,
		`{"type": "object", "propertys": {}}`:                      `write "properties"`,
		`{"properties": {"kind": {"enums": ["a"]}}}`:               `"enums", at /properties/kind,`,
		`{"anyOf": [{}, {"items": {"max_length": 1}}]}`:            `at /anyOf/1/items, is not a keyword and would check nothing; write "maxLength"`,
		`{"$defs": {"a": {"additionalproperties": false}}}`:        `write "additionalProperties"`,
		`{"type": "object", "x-requird": 1, "types": [], "": 1}`:   "",
		`{"properties": {"enums": {}, "item": {"cost": 1}}}`:       "",
		`{"const": {"requird": 1}, "examples": [{"enums": true}]}`: "",
		`{"type": "object", "id": "a", "note": "", "example": {}, "nullable": true, "enumNames": [], "propertyOrdering": [],
			"discriminator": {"propertyName": "a"}, "$recursiveAnchor": true, "contentSchema": {}, "readOnly": true}`: "",
	} {
		_, err := answer.Compile("s.json", []byte(text))
		if why == "" && err != nil || why != "" && (!fault.Is(err, fault.BadSchema) || !strings.Contains(err.Error(), why)) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestAnUnknownPropertyIsNamed(t *testing.T) {
	_, err := answer.Compile("s.json", []byte(`{"properties": {"a": {"pattern": "^\\p{ID_Start}+$"}}}`))
	if !fault.Is(err, fault.BadSchema) || !strings.Contains(err.Error(), "ID_Start is not known; use a category") {
		t.Errorf("got %v", err)
	}
}

func TestPatternsFormatsAndDrafts(t *testing.T) {
	for _, c := range []struct{ schema, valid, invalid string }{
		{`{"pattern": "^(?!0)[0-9]+$"}`, `"10"`, `"01"`},
		{`{"pattern": "^(?!0)\\d+$"}`, `"1"`, `"1\n"`},
		{`{"pattern": "^(?!0)\\d+$"}`, `"1"`, `"١"`},
		{`{"pattern": "^(?=.)\\p{Lu}\\u00e9\\u{1F600}$"}`, `"Éé😀"`, `"éé😀"`},
		{`{"pattern": "^(?<c>.)\\k<c>(?<!x)$"}`, `"aa"`, `"xx"`},
		{`{"pattern": "^(?P<word>[[:alpha:]]+)\\z"}`, `"ab"`, `"a1"`},
		{`{"pattern": "^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$"}`, `"-1.50"`, `"-."`},
		{`{"pattern": "^(\\p{Extended_Pictographic}|\\p{Emoji_Component})+$"}`, `"😀👍🏽🇫🇷❤️"`, `"😀a"`},
		{`{"pattern": "^(?=.*[\\p{Extended_Pictographic}\\p{Regional_Indicator}\\u20E3])[\\p{Extended_Pictographic}\\p{Emoji_Component}]+$"}`, `"1️⃣🇫🇷"`, `"1"`},
		{`{"pattern": "^\\P{Emoji}[^\\P{Emoji}]$"}`, `"a😀"`, `"😀😀"`},
		{`{"pattern": "^(?!x)[\\P{Emoji}]\\p{Script=Greek}\\p{Letter}\\p{gc=Nd}$"}`, `"aβc1"`, `"abc1"`},
		{`{"pattern": "^\\[\\p{Emoji}\\\\p{Emoji}$"}`, `"[😀\\p{Emoji}"`, `"[😀😀"`},
		{`{"patternProperties": {"^(?!x)": {"type": "integer"}}}`, `{"x": "a", "y": 1}`, `{"y": "a"}`},
		{`{"format": "date-time"}`, `"2031-10-01T09:00:00Z"`, `"tomorrow"`},
		{`{"format": "date"}`, `"2032-02-29"`, `"2031-02-29"`},
		{`{"format": "email"}`, `"a@example.org"`, `"a.example.org"`},
		{`{"format": "uuid"}`, `"123e4567-e89b-12d3-a456-426614174000"`, `"123"`},
		{`{"format": "our-own", "type": "string"}`, `"any"`, `1`},
		{`{"items": [{"type": "integer"}]}`, `[1, "a"]`, `["a"]`},
		{`{"$schema": "https://json-schema.org/draft-07/schema#", "$ref": "#/definitions/n", "definitions": {"n": {"type": "null"}}}`, `null`, `1`},
		{`{"minimum": 1}`, `1e300`, `1e999999999`},
		{`{"const": 12345678901234567890}`, `12345678901234567890`, `12345678901234567891`},
	} {
		schema, err := answer.Compile("s.json", []byte(c.schema))
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
			continue
		}
		if _, err := schema.Check(c.valid); err != nil {
			t.Errorf("%s against %s gives %v", c.valid, c.schema, err)
		}
		if _, err := schema.Check(c.invalid); !fault.Is(err, fault.InvalidAnswer) {
			t.Errorf("%s against %s gives %v", c.invalid, c.schema, err)
		}
	}
}

func nested(depth int) string {
	return strings.Repeat(`{"items":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
}

func TestRefusedSchemasSayWhy(t *testing.T) {
	if _, err := answer.Compile("s.json", []byte(nested(answer.MaxDepth))); err != nil {
		t.Error(err)
	}
	for text, why := range map[string]string{
		nested(answer.MaxDepth + 1):               "more than 256 levels",
		nested(20_000):                            "more than 256 levels",
		`{"$ref": "file:///etc/hostname"}`:        "nothing outside the file is read",
		`{"$ref": "other.json"}`:                  "refers to other.json",
		`{"$ref": "#/$defs/gone"}`:                "#/$defs/gone",
		`{"pattern": "("}`:                        "pattern",
		`{"type": ["string", "nul"]}`:             `"nul" is not a type`,
		`{"prefixItems": [{"type": "interger"}]}`: `"interger" is not a type`,
		`[1]`: "not a JSON Schema",
	} {
		if _, err := answer.Compile("s.json", []byte(text)); !fault.Is(err, fault.BadSchema) || !strings.Contains(err.Error(), why) {
			t.Errorf("%.80s gives %v", text, err)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}`)
	f.Add(`{"oneOf": [{"pattern": "^(?!0)"}, {"format": "date"}, {"multipleOf": 0.01}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		schema, err := answer.Compile("s.json", []byte(text))
		if err != nil {
			if !fault.Is(err, fault.BadSchema) {
				t.Fatal(err)
			}
			return
		}
		// A helper that has restarted compiles the line.
		if again, err := answer.Compile("s.json", []byte(schema.Text)); err != nil || again.Text != schema.Text {
			t.Fatalf("%q gives %v", schema.Text, err)
		}
		_, _ = schema.Check(`{"a": [1.5, "x"]}`)
	})
}

func FuzzAnswer(f *testing.F) {
	schema, err := answer.Compile("s.json", []byte(`{"items": {"$ref": "#"}, "uniqueItems": true, "multipleOf": 0.01, "format": "date-time"}`))
	if err != nil {
		f.Fatal(err)
	}
	f.Add("```json\n[1.25, {\"a\": 1e3}]\n```")
	f.Add(`["2031-10-01T09:00:00Z", [], 1e-400]`)
	f.Fuzz(func(t *testing.T, text string) {
		line, err := schema.Check(text)
		if err != nil && !fault.Is(err, fault.InvalidAnswer) || err == nil && (!json.Valid([]byte(line)) || strings.Contains(line, "\n")) {
			t.Fatalf("it gives %q, %v", line, err)
		}
	})
}
