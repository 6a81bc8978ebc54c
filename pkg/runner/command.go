package runner

import (
	"cmp"
	"context"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// Command is a program to run for a spore outside any turn. It sees what the spore's commands see, has its network rules and
// limits, and has no model and no sources.
type Command struct {
	// Kind and Name say in the record what it is for, as in "gate" and "digest".
	Kind, Name string
	// Argv may come from Shell. A bare name is looked up on the spore's PATH.
	Argv []string
	// Env is added to the environment of the spore's commands.
	Env []string
	// Writes lists the existing directories, relative to the workspace, that it may change besides its /tmp.
	Writes []string
	// Wall is how long it may take. It is required.
	Wall time.Duration
	// The streams are pipes inside, and any may be nil. If Stdout and Stderr are one writer, they share a pipe.
	// Once a writer fails, its pipe is closed.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// job is set if the command is a job.
	job *runningJob
	// libraryList, if set, receives the list of libraries before the command starts.
	libraryList *string
}

// startGrace is the time that a command's sandbox has to start, on top of its time limit.
const startGrace = 30 * time.Second

// RunCommand runs a command, and returns once nothing of it is left. At the time limit, Exit.Limit is sandbox.TimeLimit. An error
// means that the command has no exit status: it could not start, ctx ended, or the disk got too full. RunCommand takes no lock, so
// a turn may run meanwhile. The calling process must not be confined by Landlock.
func RunCommand(ctx context.Context, rec *record.Record, settings *config.Config, command Command) (sandbox.Exit, error) {
	def, err := choice.Load(rec.Workspace)
	if err != nil {
		return sandbox.Exit{}, err
	}
	def.Limits.Wall.Hard = command.Wall + startGrace
	t := &turn{ws: rec.Workspace, rec: rec, config: settings, mode: plan.Confinement(settings, false)}
	id := newID()
	if command.job != nil {
		id, t.terms.Mode = command.job.Run, record.Mode(command.job.Mode)
	}
	t.root = newRun(t, nil, record.Run{ID: id, TurnID: id}, def, t.ws.Shared().Dir)
	lone := &loneCommand{Command: command, run: t.root, pipes: pipes{stdin: command.Stdin, stdout: command.Stdout, stderr: command.Stderr}}
	t.root.command = lone
	defer context.AfterFunc(ctx, func() { t.root.fail(fault.New(fault.Cancelled, "it was stopped"), fault.Cancelled) })()

	var row int64
	if t.root.commit(func(tx record.Tx) { row = tx.BeginCommand(id, command.Kind, command.Name, command.Argv) }) {
		if t.broker, err = startBroker(settings, t.mode); err == nil {
			defer t.broker.close()
		}
		t.root.fail(err, fault.StartFailed)
	}
	began := time.Now()
	t.root.fail(t.root.makePlan(nil), fault.StartFailed)
	ending := t.root.supervise()
	lone.copying.Wait()
	if ending.StopReason != event.Answer {
		_ = rec.Write(func(tx record.Tx) { tx.EndCommand(row, time.Since(began), nil, ending.Detail) })
		return sandbox.Exit{}, fault.New(cmp.Or(ending.Error, fault.StartFailed), "%s", ending.Detail)
	}
	return lone.exit, rec.Write(func(tx record.Tx) { tx.EndCommand(row, time.Since(began), &lone.exit.Code, string(lone.exit.Limit)) })
}

// loneCommand is the program of a run with no agent.
type loneCommand struct {
	Command
	run  *run
	exit sandbox.Exit
	pipes
}

// start makes the command the run's one call, which gives it a token for the door and the proxy.
func (l *loneCommand) start() error {
	r := l.run
	if l.libraryList != nil {
		if *l.libraryList = r.tryLibraries(); r.ownsLibraryList() {
			r.saveLibraryList(*l.libraryList)
		}
	}
	c := r.claim(r.calls.offer([]message.Call{{Name: l.Kind}})[0].No)
	if c == nil {
		return nil
	}
	c.result = &protocol.ToolResult{} // no conversation waits for a result
	if err := r.beforeCall(c); err != nil {
		return err
	}
	command := sandbox.Command{Argv: l.Argv, Env: slices.Concat(r.env, r.scratchCaches(), c.env, l.Env), Dir: r.dir, Timeout: l.Wall}
	if len(l.Writes) > 0 {
		command.View = sandbox.WriteView
	}
	// The command's timeout no longer applies once its first process exits. The deadline ends what that process left running.
	wall := time.Now().Add(l.Wall)
	r.box.SetDeadline(wall.Add(sandboxGrace))
	process, err := l.pipes.start(r, command)
	if err != nil {
		return err
	}
	l.copying.Go(func() {
		var err error
		if l.exit, err = process.Wait(); err != nil && !r.ended() && time.Now().After(wall) { // the sandbox has ended itself
			l.exit, err = sandbox.Exit{Code: 128 + int(syscall.SIGKILL), Signal: int(syscall.SIGKILL), Limit: sandbox.TimeLimit}, nil
		}
		r.fail(err, fault.AgentDied)
		r.end(record.Ending{StopReason: event.Answer})
	})
	return nil
}
