// Package spore is the library that every front end calls: the verbs of the spore command, with typed errors.
//
//	host, err := spore.Open()
//	sent, err := host.Send("q3", spore.Message{Text: "summarize data/"})
//	result, err := host.Follow(ctx, sent, spore.Observer{})
//	fmt.Println(result.Turn.Output)
//
// Turns run in processes of their own, so spore's binaries must lie beside the caller's or on its PATH.
package spore

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Types of other packages that the verbs return.
type (
	// Error is every refusal. Match on its Type.
	Error = fault.Error
	// Event is one thing that a spore did; event.As decodes it.
	Event = event.Event
	// Turn is what a spore did about some messages.
	Turn = record.Turn
)

// Host is one user's spores on this machine. It is safe for concurrent use.
type Host struct {
	Config *config.Config
	// Resident, if set, lets Ask or Run take its turn in this very process. It is for spore's own command.
	Resident *runner.Resident
	// launcher is set by Confine.
	launcher *rpc.Conn
}

// Open reads the user's configuration.
func Open() (*Host, error) {
	settings, err := loadConfig()
	if err != nil {
		return nil, err
	}
	return &Host{Config: settings}, nil
}

// Workspace finds a spore by name; "." is the one that holds the current directory, or that Here gives for it.
func (h *Host) Workspace(name string) (workspace.Workspace, error) {
	ws, err := workspace.Find(h.Config.Home, name)
	if name == "." && err != nil {
		if lead, found := h.leadAround(); found {
			return lead, nil
		}
	}
	return ws, err
}

// record opens a spore's record, which the caller closes.
func (h *Host) record(name string) (*record.Record, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return nil, err
	}
	return record.Open(ws)
}

// read runs body on a snapshot of a spore's record.
func (h *Host) read(name string, body func(record.Tx)) error {
	rec, err := h.record(name)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.Read(body)
}

// workspaces lists the spores by name, and then perhaps the one-offs.
func (h *Host) workspaces(oneOffs bool) ([]workspace.Workspace, error) {
	spaces, err := workspace.List(h.Config.Home)
	if err != nil || !oneOffs {
		return spaces, err
	}
	runs, err := workspace.ListOneOffs(h.Config.Home)
	return append(spaces, runs...), err
}

// write commits body to a spore's record.
func (h *Host) write(name string, body func(record.Tx)) error {
	rec, err := h.record(name)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.Write(body)
}

// load reads a spore's definition.
func (h *Host) load(name string) (workspace.Workspace, *definition.Definition, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return ws, nil, err
	}
	def, err := thread.Load(ws)
	if err != nil { // a thread that cannot run can still be found and shown, by its last copy
		def, err = definition.Load(ws.Path(workspace.Definition))
	}
	return ws, def, err
}
