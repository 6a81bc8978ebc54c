// Package spore lets a Go program define spores, send them messages and follow their turns.
//
//	host, err := spore.Open()
//	sent, err := host.Send("q3", spore.Message{Text: "summarize data/"})
//	result, err := host.Follow(ctx, sent, spore.Observer{})
//	fmt.Println(result.Turn.Output)
//
// Turns run in separate processes, so spore's binaries must be in the caller's directory or on its PATH. When spore refuses a
// request it returns an [Error], whose types are listed in package fault. Administration, such as backups, schedules and
// webhooks, is in the packages under pkg/operate.
package spore

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
)

// Types of other packages that the methods take and return.
type (
	// Error says why a request failed. Programs should match on its Type.
	Error = fault.Error
	// Event is one thing that a spore did; event.As decodes it.
	Event = event.Event
	// Turn is all that an agent did in reply to its messages, with the answer and the cost.
	Turn = record.Turn
	// Attachment is a file that goes with a message.
	Attachment = attach.File
	// DefineOptions say what a spore is made from. The zero value uses the default sporangium.
	DefineOptions = scaffold.Options
	// Defined is a spore that has just been made or changed.
	Defined = scaffold.Defined
	// Models is the model that a spore uses, and the models that it may switch to.
	Models = lookup.Models
)

// Host is one user's spores on this machine. It is safe for concurrent use.
type Host struct {
	Config *config.Config
	// Starter is how this process starts turns. Confine changes it, and most programs leave it alone.
	Starter launch.Starter
}

// Open reads the user's configuration.
func Open() (*Host, error) {
	settings, err := LoadConfig()
	if err != nil {
		return nil, err
	}
	return &Host{Config: settings}, nil
}

// Workspace finds a spore by name. The name "." means the spore whose workspace contains the current directory, or else the
// spore that works in that project (see Here).
func (h *Host) Workspace(name string) (workspace.Workspace, error) {
	return lookup.Workspace(h.Config, name)
}

// Define makes a spore. It either makes the whole spore or nothing. If the spore exists and options has a Definition, Define
// replaces its spore.cmk and keeps everything else.
func (h *Host) Define(name string, options DefineOptions) (Defined, error) {
	return scaffold.Define(h.Config, name, options)
}

// Paused reports whether the user's spores are paused, and why.
func (h *Host) Paused() (why string, paused bool) { return h.Starter.Paused(h.Config) }

// record opens a spore's record, which the caller closes.
func (h *Host) record(name string) (*record.Record, error) { return lookup.Record(h.Config, name) }

// read runs body on a snapshot of a spore's record.
func (h *Host) read(name string, body func(record.Tx)) error {
	return lookup.Read(h.Config, name, body)
}
