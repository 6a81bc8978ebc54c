package answer_test

import (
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
	if _, err := answer.Compile("s.json", []byte("{\"const\": \"\xe9\"}")); !fault.Is(err, answer.BadSchema) {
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
			if _, err := schema.Check(c.text); c.valid && err != nil || !c.valid && !fault.Is(err, answer.Invalid) {
				t.Errorf("%s against %s gives %v", c.text, c.schema, err)
			}
		}
	}
}

func TestWhatWouldCheckNothingIsNoSchema(t *testing.T) {
	for _, text := range []string{`{"name": "a", "strict": true, "schema": {"type": "object"}}`, `{"title": "string", "age": "number"}`} {
		if _, err := answer.Compile("s.json", []byte(text)); !fault.Is(err, answer.BadSchema) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
