package runner

import (
	"path/filepath"

	"github.com/spore/spore/pkg/answer"
	"github.com/spore/spore/pkg/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/textfile"
)

// withSchema makes the run answer in JSON. A message's schema wins over the definition's.
func withSchema(r *run) (err error) {
	if r.parent == nil && r.turn.terms.Schema != "" {
		r.schema, err = answer.Compile("--schema", []byte(r.turn.terms.Schema))
	} else {
		r.schema, err = loadSchema(r.turn.ws.Dir, r.def)
	}
	if r.schema != nil {
		r.beforeCall = append(r.beforeCall, func(c *call) error {
			if c.Name == "ask" || c.Name == "quiet" {
				return fault.New(fault.Denied, "a program waits for JSON that matches the schema, so answer with that")
			}
			return nil
		})
	}
	return err
}

// loadSchema stays inside the workspace, since an agent can write a definition that names any file.
func loadSchema(dir string, def *definition.Definition) (*answer.Schema, error) {
	if def.Schema == "" {
		return nil, nil
	}
	if !filepath.IsLocal(def.Schema) {
		return nil, fault.New(answer.BadSchema, "schema: %s is outside the workspace", def.Schema).Hint("copy it into %s, and name it from there", dir)
	}
	text, err := textfile.ReadIn(dir, def.Schema, answer.MaxSchemaBytes)
	if err != nil {
		return nil, err
	}
	return answer.Compile(filepath.Join(dir, def.Schema), text)
}
