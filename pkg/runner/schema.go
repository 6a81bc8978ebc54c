package runner

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// schemaFor returns the schema of a run's answer, if it has one. A message's wins over the definition's.
func schemaFor(ctx context.Context, request plan.Request) (*inspection.Schema, error) {
	switch {
	case request.Command != nil:
		return nil, nil
	case request.Cell == nil && request.Terms.Schema != "":
		return inspection.Compile(ctx, "--schema", []byte(request.Terms.Schema))
	}
	return loadSchema(ctx, request.Workspace.Shared().Dir, request.Definition)
}

func schemaDemand(schema *inspection.Schema) message.Message {
	return note("Your answer must be one JSON value, with no other text, that matches this JSON Schema:\n" + schema.Text)
}

// refuseEarlyEnd refuses the tools that would end a run without the JSON that its schema requires.
func (r *run) refuseEarlyEnd(c *call) error {
	if r.schema != nil && (c.Name == "ask" || c.Name == "quiet") {
		return fault.New(fault.Denied, "a program waits for JSON that matches the schema, so answer with that as your reply, and call no tool")
	}
	return nil
}

// loadSchema stays inside the workspace, since an agent can write a definition that names any file.
func loadSchema(ctx context.Context, dir string, def *definition.Definition) (*inspection.Schema, error) {
	if def.Schema == "" {
		return nil, nil
	}
	if !filepath.IsLocal(def.Schema) {
		return nil, fault.New(fault.BadSchema, "schema: %s is outside the workspace", def.Schema).Hint("copy it into %s, and give its path relative to that directory", dir)
	}
	// A link in a directory that the agent writes must not lead to the record or the lock.
	top, rest, nested := strings.Cut(filepath.Clean(def.Schema), "/")
	within, name := dir, top
	switch {
	case workspace.Hidden(top):
		return nil, fault.New(fault.BadSchema, "schema: %s is spore's own file", def.Schema)
	case nested && plan.AccessTo(top) != sandbox.ReadOnly:
		within, name = filepath.Join(dir, top), rest
	case nested:
		name = def.Schema
	}
	text, err := textfile.ReadIn(within, name, inspection.MaxSchemaBytes)
	if err != nil {
		return nil, err
	}
	return inspection.Compile(ctx, filepath.Join(dir, def.Schema), text)
}
