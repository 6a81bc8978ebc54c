package answer_test

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/spore/spore/pkg/answer"
	"github.com/spore/spore/pkg/fault"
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
