package acp

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzFraming holds that no input ends the connection, and that each line gets one well-formed answer at most.
func FuzzFraming(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":-1,"method":"m"}`, `{"jsonrpc":"2.0","id":null,"method":"m"}`, `{"jsonrpc":"2.0","id":1.5,"method":"m"}`,
		"\ufeff{}\r\n[]\nnull", `{"id":1,"result":{}}`, `{"id":"\ud800","method":7}`, "{\"id\":\"\xff\"}", `{"jsonrpc":"2.0","method":"m"`,
		strings.Repeat("[", 200), strings.Repeat("x", 70<<10),
	} {
		f.Add(seed)
	}
	const last = `{"jsonrpc":"2.0","id":"last","method":"m"}`
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		c := newConn(&out)
		c.limit = 256
		c.read(strings.NewReader(input+"\n"+last), func(request frame) { c.answer(request.ID, "ok", nil) })

		if !strings.HasSuffix(out.String(), `{"jsonrpc":"2.0","id":"last","result":"ok"}`+"\n") {
			t.Fatalf("the last request got no answer: %q", out.String())
		}
		if answers, lines := strings.Count(out.String(), "\n"), strings.Count(input, "\n")+2; answers > lines {
			t.Fatalf("%d answers to %d lines", answers, lines)
		}
		for line := range bytes.Lines(out.Bytes()) {
			var answer frame
			if json.Unmarshal(line, &answer) != nil || !utf8.Valid(line) || answer.ID == nil || (answer.Result == nil) == (answer.Error == nil) {
				t.Fatalf("a malformed answer: %q", line)
			}
		}
	})
}
