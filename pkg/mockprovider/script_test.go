package mockprovider_test

import (
	"strings"
	"testing"

	"github.com/spore/spore/pkg/mockprovider"
)

func TestScriptFollowsEachHistory(t *testing.T) {
	reply, err := mockprovider.Script(`
		{"text": "first", "cost": 0.25}
		{"calls": [{"name": "second"}]}
		{"when": "fail", "error": "as asked"}
		{"aside": true, "text": "summary"}`)
	if err != nil {
		t.Fatal(err)
	}
	const user, round = `{"role":"user","content":"hi"}`, `{"role":"user","content":"hi"},{"role":"assistant","content":"yes"},`
	for want, members := range map[string]string{
		`"cost":0.25`:       `"messages":[` + user + `]`,
		`"name":"second"`:   `"messages":[` + round + user + `]`,
		"no reply number 3": `"messages":[` + round + round + user + `]`,
		"as asked":          `"messages":[{"role":"user","content":"now fail"}]`,
		"summary":           `"tool_choice":"none","messages":[` + user + `]`,
	} {
		if got := post(t, &mockprovider.Server{Reply: reply}, "/chat/completions", "", members).Body.String(); !strings.Contains(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
	if _, err := mockprovider.Script("\n{"); err == nil || !strings.Contains(err.Error(), ":2:") {
		t.Errorf("a broken script gave %v", err)
	}
}
