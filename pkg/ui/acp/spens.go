package acp

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// chosenFields reads the agent and the environment that a session/new names, at its top or in _meta.
func chosenFields(params json.RawMessage) (map[string]string, error) {
	type choice struct{ Agent, Env string }
	var given struct {
		choice
		Meta choice `json:"_meta"`
	}
	if json.Unmarshal(params, &given) != nil {
		return nil, fault.New(fault.Usage, "agent and env must be names")
	}
	chosen := map[string]string{}
	for _, one := range []choice{given.Meta, given.choice} {
		setFields(chosen, map[string]string{"agent": one.Agent, "environment": one.Env})
	}
	return chosen, nil
}

func setFields(fields, values map[string]string) {
	for key, value := range values {
		if value != "" {
			fields[key] = value
		}
	}
}

// isSpensConfig tells a .spens.config.json from a spore.cmk.
func isSpensConfig(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// modeOf parses a mode. It also accepts the names that spens uses.
func modeOf(name string) spore.Mode {
	switch name {
	case "default":
		return spore.WriteMode
	case "plan", "readonly":
		return spore.ReadOnly
	}
	return spore.Mode(name)
}
