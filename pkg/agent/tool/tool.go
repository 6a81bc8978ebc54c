// Package tool runs a model's tool calls inside the sandbox.
//
//	box := tool.New(setup, start, recall)
//	result := box.Run(call, permit.Env)
//
// Every call gives a result and leaves a record, whatever goes wrong. The kernel confines the process;
// this package keeps the agent from lending a command what only the agent has: calls/ and its descriptors.
package tool

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/sandbox"
)

// Process is a command that has started. Kill ends all that it started, even after Wait.
type Process interface {
	Wait() (sandbox.Exit, error)
	Kill() error
}

// Starter starts a command on copies of three descriptors, of which nil is /dev/null.
type Starter func(command sandbox.Command, stdin, stdout, stderr *os.File) (Process, error)

// Box is the tools of one run. It is safe for concurrent use.
type Box struct {
	// Watch, if it is set before the first call, gets the output of commands while they run.
	Watch func(protocol.ToolOutput)

	setup     protocol.Setup
	start     Starter
	recall    Recall
	shell     func() string
	mediaRead atomic.Int64
}

// New touches no file, so a turn that calls no tool spends no time here.
func New(setup protocol.Setup, start Starter, recall Recall) *Box {
	box := &Box{setup: setup, start: start, recall: recall}
	box.shell = sync.OnceValue(box.findShell)
	return box
}

// call is one tool call in progress.
type call struct {
	*Box
	args   *toolspec.Args
	env    []string
	result protocol.ToolResult
	record record
}

// Run carries out a call. A command gets env on top of the run's environment.
func (b *Box) Run(request protocol.ToolCall, env []string) protocol.ToolResult {
	started := time.Now()
	c := &call{Box: b, env: env}
	c.result = protocol.ToolResult{No: request.No, Outcome: protocol.OK}
	c.record = record{No: request.No, Tool: request.Name, StartedAt: timestamp(started)}
	if err := c.dispatch(request.Call); err != nil {
		c.fail(err)
	}
	c.result.Digest = cmp.Or(c.result.Digest, digest([]byte(c.result.Text)))
	c.record.DurationMs = float64(time.Since(started).Microseconds()) / 1000
	c.keepRecord()
	return c.result
}

func (c *call) dispatch(request message.Call) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("%s broke, which is a bug in spore: %v", request.Name, crash)
		}
	}()
	if c.args, err = toolspec.Parse(request); err != nil {
		return err
	}
	switch request.Name {
	case toolspec.Read:
		return c.read()
	case toolspec.Write:
		return c.write()
	case toolspec.Edit:
		return c.edit()
	case toolspec.Exec, toolspec.WsExec:
		return c.exec()
	}
	c.result.Text = "ok" // the runner ends the turn on an ask or a quiet
	return nil
}

func (c *call) fail(err error) {
	message := strings.ToValidUTF8(err.Error(), replacement)
	c.result.Text, c.result.Media = "error: "+message, nil
	c.result.Error = strings.Join(strings.Fields(message), " ")
	switch fault.From(err, fault.Internal).Type {
	case fault.Usage, fault.Denied:
		c.result.Outcome = protocol.Refused
	case fault.NoSpawn:
		c.result.Outcome = protocol.NoSpawn
	default:
		c.result.Outcome = protocol.Exited
	}
}

func (b *Box) getenv(name string) (value string) {
	for _, entry := range b.setup.Env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

func plural(count int64, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
