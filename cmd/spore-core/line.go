package main

import (
	"github.com/spore/spore/pkg/operate/batch"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

func init() { register(cell.LineVerb, hidden, "", &lineCmd{}) }

// lineCmd is the hidden command that runs the sub-agents of the spore-spawn commands in one shell line. spore-spawn passes
// on its flags.
type lineCmd struct {
	Precursor, Model, Effort, Temperature, Budget, Cost, Socket string
	While                                                       int
}

func (c *lineCmd) Run(flags *globals) error {
	const descriptor = 3
	listener, err := rpc.Inherited(descriptor)
	if err != nil {
		return err
	}
	return batch.ShellLine{Socket: c.Socket, While: c.While, Load: c.load}.Serve(flags.session.catch(interruptions(false)), listener)
}

func (c *lineCmd) load() (host *spore.Host, task *spawn.Task, budget workspace.Budget, err error) {
	if c.Budget != "" || c.Cost != "" {
		budget, err = parseBudget(c.Budget, c.Cost)
	}
	if err == nil {
		host, err = spore.Open()
	}
	if err == nil {
		task, err = spawn.Load(host.Config, spawn.Options{Precursor: c.Precursor, Model: c.Model, Effort: c.Effort, Temperature: c.Temperature})
	}
	return host, task, budget, err
}
