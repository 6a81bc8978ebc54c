package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

const sample = `# a comment
{"calls": [{"name": "exec", "args": {"command": "ls # all"}},
           {"name": "read", "args": "{broken"}, {"name": "quiet"}]}  # three at once
{"text": "again", "repeat": 2, "cost": 0.25, "delay": "1s"}

{"when": "ping", "text": "pong"}
{"aside": true, "text": "summary"}
{"text": "last"}
{"when": "ping", "text": "pong again", "repeat": true}
`

func TestPlaces(t *testing.T) {
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", " \r\n"), strings.ReplaceAll(sample, "\n", "\r")} {
		script, err := Parse("s", text)
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range []struct {
			place Place
			want  string
		}{
			{Place{}, `[{call_1_1 exec {"command":"ls # all"}} {call_1_2 read {broken} {call_1_3 quiet {}}]`},
			{Place{Ordinal: 1}, "again[]"},
			{Place{Ordinal: 2}, "again[]"},
			{Place{Ordinal: 3, Said: []string{"hello"}}, "last[]"},
			{Place{Ordinal: 9, Said: []string{"say ping", "a note"}}, "pong[]"},
			{Place{Said: []string{"ping"}, Since: 1000}, "pong again[]"},
			{Place{Aside: true}, "summary[]"},
		} {
			reply, err := script.At(c.place)
			if got := fmt.Sprint(reply.Message.Text, reply.Message.Calls); got != c.want || err != nil {
				t.Errorf("case %d: got %s, %v; want %s", i, got, err, c.want)
			}
		}
		if _, err := script.At(Place{Ordinal: 4}); !fault.Is(err, fault.ScriptEnded) || !strings.Contains(err.Error(), "s has no reply number 5") {
			t.Errorf("past the end: %v", err)
		}
	}
}

func TestFollow(t *testing.T) {
	var place Place
	for i, role := range []message.Role{message.User, message.Assistant, message.User, message.User, message.Assistant, message.ToolRole, message.Assistant} {
		place.Follow(&message.Message{Role: role, Text: fmt.Sprint(i)})
	}
	if got := fmt.Sprint(place.Said, place.Since); got != "[3] 2" {
		t.Errorf("got %s", got)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for line, want := range map[string]string{
		`hello`:                      "a reply is a JSON object",
		`{"txt": "hi"}`:              `unknown field "txt"`,
		`{"text": "hi"`:              "invalid character",
		`{"text": 'hi'}`:             "invalid character",
		`{"text": 3}`:                `"text" cannot be a JSON number`,
		`{"text": "a", "Text": "b"}`: `"text" is given twice`,
		`{"calls": [{"args": {}}]}`:  `a call needs a "name"`,
		`{"stop": "length"}`:         `"stop" is`,
		`{"delay": "5"}`:             `"delay" is a time`,
		`{"cost": -1}`:               `"cost":`,
		`{"repeat": 0}`:              `"repeat" is`,
		`{"usage": {"input": -1}}`:   `"usage" counts`,
		`{"error": "x", "calls": [{"name": "a"}]}`: `"calls" cannot go with`,
	} {
		_, err := Parse("s", "# first\n{}\n"+line+"\n\n{}\n")
		if !fault.Is(err, fault.ScriptInvalid) || !strings.HasPrefix(err.Error(), "s:3: "+want) {
			t.Errorf("%s: got %v, want s:3: %s", line, err, want)
		}
	}
	if _, err := Parse("s", "# nothing\n"); !fault.Is(err, fault.ScriptInvalid) {
		t.Errorf("an empty script gave %v", err)
	}
}
