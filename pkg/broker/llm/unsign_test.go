package llm

import "testing"

func TestWithoutReasoning(t *testing.T) {
	for history, want := range map[string]string{
		`"a plain input"`: `"a plain input"`,
		`[{"role":"assistant","content":[{"type":"thinking","signature":"s"},{"type":"tool_use","id":"c"}]}]`: `[{"role":"assistant","content":[{"type":"tool_use","id":"c"}]}]`,
		`[{"role":"user","content":"hi"},{"role":"assistant","content":[{"type":"redacted_thinking"}]}]`:      `[{"role":"user","content":"hi"}]`,
		`[{"type":"reasoning","id":"r"},{"type":"function_call","id":"f","call_id":"c"}]`:                     `[{"type":"function_call","call_id":"c"}]`,
		`[{"role":"assistant","content":null,"reasoning_details":[{}],"tool_calls":[{"id":"c"}]}]`:            `[{"role":"assistant","content":null,"tool_calls":[{"id":"c"}]}]`,
	} {
		if got := withoutReasoning(history); got != want {
			t.Errorf("%s became %s", history, got)
		}
	}
}
