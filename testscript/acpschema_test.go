package testscript

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/testscript"
)

// acp-valid SENT RECEIVED checks each line that spore-acp wrote, given the lines that it was sent.
func init() {
	commands["acp-valid"] = func(ts *testscript.TestScript, negated bool, args []string) {
		usage(ts, len(args) != 2, "[!] acp-valid SENT RECEIVED")
		judge, err := newJudge(ts), error(nil)
		for line := range strings.Lines(ts.ReadFile(args[0])) {
			judge.sent(line)
		}
		count := 0
		for line := range strings.Lines(ts.ReadFile(args[1])) {
			if count++; err == nil {
				_, err = judge.check(line)
			}
		}
		if count == 0 || (err != nil) != negated {
			ts.Fatalf("of %d messages: %v", count, err)
		}
	}
}

type acpMessage struct {
	JSONRPC, Method       string
	ID                    json.RawMessage
	Params, Result, Error any
}

// A judge holds each message of an agent to its own definition in the official schema.
type judge struct {
	schema *jsonschema.Resolved
	// calls and results give the definition for a method, and asked the method of each request to the agent.
	calls, results, asked map[string]string
}

func newJudge(ts *testscript.TestScript) *judge {
	var official jsonschema.Schema
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(ts.Getenv("TESTDATA")+"/acp/schema.json")), &official))
	j := &judge{calls: map[string]string{}, results: map[string]string{}, asked: map[string]string{}}
	root := jsonschema.Schema{Defs: official.Defs, Properties: map[string]*jsonschema.Schema{}}
	for name, definition := range official.Defs {
		root.Properties[name] = &jsonschema.Schema{Ref: "#/$defs/" + name}
		method, _ := definition.Extra["x-method"].(string)
		switch ours, result := definition.Extra["x-side"] == "agent", strings.HasSuffix(name, "Response"); {
		case method != "" && ours && result:
			j.results[method] = name
		case method != "" && !ours && !result:
			j.calls[method] = name
		}
	}
	var err error
	j.schema, err = root.Resolve(nil)
	ts.Check(err)
	return j
}

func (j *judge) sent(line string) {
	var m acpMessage
	if json.Unmarshal([]byte(line), &m) == nil && m.Method != "" {
		j.asked[string(m.ID)] = m.Method
	}
}

func (j *judge) check(line string) (m acpMessage, err error) {
	if err := json.Unmarshal([]byte(line), &m); err != nil || m.JSONRPC != "2.0" {
		return m, fmt.Errorf("this is not JSON-RPC: %s", line)
	}
	name, value := j.results[j.asked[string(m.ID)]], m.Result
	if m.Method != "" {
		name, value = j.calls[m.Method], m.Params
	} else if m.Error != nil {
		name, value = "Error", m.Error
	}
	if name == "" || m.Method == "" && m.ID == nil {
		return m, fmt.Errorf("the schema has no such message: %s", line)
	}
	if err := j.schema.Validate(map[string]any{name: value}); err != nil {
		return m, fmt.Errorf("this is not a valid %s: %s%.1000w", name, line, err)
	}
	return m, nil
}
