package chatgpt

import "testing"

func TestARequestIsFittedToAPlan(t *testing.T) {
	got := fit(`{"model":"m","store":true,"max_output_tokens":9,"tools":[{"type":"function"},{"type":"namespace"}],"input":[{"role":"system","content":"a"},{"role":"user"}]}`)
	want := `{"store":false,"model":"m","tools":[{"type":"namespace"}],"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"function"}]},` +
		`{"role":"developer","content":"a"},{"role":"user"}]}`
	if got != want {
		t.Errorf("got %s", got)
	}
}
