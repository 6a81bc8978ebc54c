package inspect

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// checkCrossing fails if what the runner decodes is not what the helper has read.
func checkCrossing[T any](t *testing.T, parse func(string, []byte) (*T, error), name string, text []byte, complete func(got, want *T)) {
	want, refusal := parse(name, text)
	if refusal != nil {
		return
	}
	sent, err := asJSON(parse)(t.Context(), inspection.Text{Name: name, Content: text})
	got := new(T)
	if err == nil {
		err = json.Unmarshal(sent, got)
	}
	if complete(got, want); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%#v crosses as %#v, %v", want, got, err)
	}
}

func FuzzPrecursor(f *testing.F) {
	const limits = "---\nname: p\nrounds: [1, 2]\ncost: [0.1, 0.2]\nwall: [1s, 2m]\n"
	for _, fields := range []string{
		"tools: []\non-wrap: discard\n",
		"tools: [read, exec]\non-wrap: discard\nnetwork: []\nschema: s.json\nram: 1GB\n",
		"tools: [wsexec]\non-wrap: discard\nmodel: small\nnetwork: [*.example.org:8443 GET HEAD]\nreads: [here]\nimages: [2, 1MB]\n",
	} {
		seed := []byte(limits + fields + "---\nWork.\n")
		if _, err := definition.ParsePrecursor("p.cmk", seed); err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		checkCrossing(t, definition.ParsePrecursor, "p.cmk", text, func(_, _ *definition.Definition) {})
	})
}

func FuzzSpens(f *testing.F) {
	f.Add([]byte(`{"default_agent": "pi", "domain_rules": [], "other": 1}`))
	f.Add([]byte(`{"domain_rules": [{"pattern": "*example.org*", "allow": ["GET"]}], "env": ["LANG"],
		"inject_headers": [{"placeholder": "TOKEN", "env_var": "REAL", "for_domains": ["api.example.org"]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		checkCrossing(t, spens.Parse, "s.json", text, func(got, want *spens.File) {
			if got.Leave = want.Leave; len(want.Env) == 0 { // the caller sets the first, and the second means nothing
				want.Env = nil
			}
		})
	})
}
