// Package lookup finds a spore by its name, and opens its record or its definition.
package lookup

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Workspace finds a spore by name. "." is the spore whose workspace contains the current directory, or else that of the
// enclosing project.
func Workspace(cfg *config.Config, name string) (workspace.Workspace, error) {
	ws, err := workspace.Find(cfg.Home, name)
	if spore, conversation := workspace.Split(name); spore == "." && err != nil {
		if lead, found := enclosingProject(cfg); found {
			return lead.Conversation(conversation)
		}
	}
	return ws, err
}

// Record opens a spore's record, which the caller closes.
func Record(cfg *config.Config, name string) (*record.Record, error) {
	ws, err := Workspace(cfg, name)
	if err != nil {
		return nil, err
	}
	return record.Open(ws)
}

// Read runs body on a snapshot of a spore's record.
func Read(cfg *config.Config, name string, body func(record.Tx)) error {
	rec, err := Record(cfg, name)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.Read(body)
}

// All lists the spores by name, each with its conversations. With oneOffs, the one-offs follow.
func All(cfg *config.Config, oneOffs bool) ([]workspace.Workspace, error) {
	spaces, err := workspace.ListAll(cfg.Home)
	if err != nil || !oneOffs {
		return spaces, err
	}
	runs, err := workspace.ListOneOffs(cfg.Home)
	return append(spaces, runs...), err
}

// Write commits body to a spore's record.
func Write(cfg *config.Config, name string, body func(record.Tx)) error {
	rec, err := Record(cfg, name)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.Write(body)
}

// Definition reads a spore's definition.
func Definition(cfg *config.Config, name string) (workspace.Workspace, *definition.Definition, error) {
	ws, err := Workspace(cfg, name)
	if err != nil {
		return ws, nil, err
	}
	def, err := choice.Load(ws)
	if err != nil { // fall back on the conversation's last copy, so that one that cannot run can still be shown
		def, err = definition.Load(ws.Path(workspace.Definition))
	}
	return ws, def, err
}

// RecordProblem adds a suggested fix to the error of a record that cannot be read.
func RecordProblem(ws workspace.Workspace, err error) *fault.Error {
	problem := fault.From(err, fault.Internal)
	if problem.Next == "" {
		return problem.Fix("`spore remake %s` sets the record aside and starts a new one", ws.Name)
	}
	return problem
}
