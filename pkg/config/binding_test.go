package config

import (
	"testing"

	"github.com/spore/spore/pkg/protocol"
)

func TestPGPASSWORDIsForPostgreSQLOnAnyPort(t *testing.T) {
	for variable, databases := range map[string]int{"PGPASSWORD": 1, "API_TOKEN": 0} {
		bound := protocol.Secret{Name: "s", Env: variable}
		if err := bindHost(&bound, "localhost:5433"); err != nil || len(bound.Databases) != databases || len(bound.TLS) != 1-databases {
			t.Errorf("%s is bound as %+v: %v", variable, bound, err)
		}
	}
}
