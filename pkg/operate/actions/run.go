package actions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"os/user"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/procgroup"
	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	lockDescriptor = 3
	// keptOutput is how many bytes are kept from each end of the output.
	keptOutput = 6000
	// outputGrace is how long to wait for a process that the command left behind to close the output.
	outputGrace = time.Second
)

// Main runs an approved proposal. It inherits the proposal's lock, and holds it until it exits.
func Main(ws workspace.Workspace, id string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	syscall.CloseOnExec(lockDescriptor)
	_, _ = io.Copy(io.Discard, os.Stdin) // stdin closes once the approval is on disk, or when the approving process dies
	cfg, err := config.Load()
	if err != nil {
		return err
	}
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	var p proposal.Proposal
	if err := rec.Read(func(tx record.Tx) { p = tx.Proposal(id) }); err != nil || p.Status != proposal.Approved {
		return err
	}
	if ready, err := prepare(cfg, ws, p); err != nil {
		p.Status, p.Detail = proposal.Voided, fault.From(err, fault.Internal).Message
	} else {
		p.Status = proposal.Running
		if err := rec.WriteSynced(func(tx record.Tx) { tx.AdvanceProposal(p) }); err != nil {
			return err
		}
		ready.run(ctx, &p)
	}
	if err := rec.WriteSynced(func(tx record.Tx) { recordEnd(cfg, tx, ws, &p) }); err != nil {
		return err
	}
	reportEnd(cfg, rec)
	return nil
}

// program is an action that is ready to run.
type program struct {
	*action.Action
	argv, env []string
	secrets   scrub.Set
}

// prepare builds the command's arguments and environment. It copies nothing from this process's environment, which belongs
// to whoever approved.
func prepare(cfg *config.Config, ws workspace.Workspace, p proposal.Proposal) (*program, error) {
	declared, command, err := currentCommand(cfg, ws, p)
	if err != nil {
		return nil, err
	}
	ready := &program{Action: declared, argv: command.Argv, env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8"}}
	if account, err := user.LookupId(fmt.Sprint(os.Getuid())); err == nil {
		ready.env = append(ready.env, "HOME="+account.HomeDir, "USER="+account.Username)
	}
	runtimeDir := fmt.Sprint("/run/user/", os.Getuid()) // systemctl --user needs it
	if _, err := os.Stat(runtimeDir); err == nil {
		ready.env = append(ready.env, "XDG_RUNTIME_DIR="+runtimeDir)
	}
	ready.secrets.Add(cfg.Credentials()...)
	for _, name := range declared.Env {
		if !cfg.Stored(name) {
			return nil, fault.New(fault.BadConfig, "%s is not set in the environment file", name)
		}
		ready.env = append(ready.env, name+"="+cfg.StoredValue(name))
		ready.secrets.Add(cfg.StoredValue(name))
	}
	return ready, nil
}

// run runs the command, and sets the proposal's status and output.
func (g *program) run(ctx context.Context, p *proposal.Proposal) {
	syscall.Umask(0o022)
	ctx, cancel := context.WithTimeout(ctx, g.Wall)
	defer cancel()
	var output excerpt
	scrubbed := g.secrets.Writer(&output)
	child := exec.CommandContext(ctx, g.argv[0], g.argv[1:]...)
	child.Dir, child.Env, child.Stdout, child.Stderr, child.WaitDelay = g.Dir, g.env, scrubbed, scrubbed, outputGrace
	err := procgroup.Run(child)
	_ = scrubbed.Flush()
	p.Output = output.String()
	switch state := child.ProcessState; {
	case child.Process == nil:
		p.Status, p.Detail = proposal.Voided, "it could not start: "+err.Error()
	case state != nil && state.Exited():
		if p.Status, p.Exit = proposal.Failed, new(state.ExitCode()); state.Success() {
			p.Status = proposal.Succeeded
		}
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		p.Status, p.Detail = proposal.Unknown, "it was stopped at its limit of "+units.FormatDuration(g.Wall)
	default:
		p.Status, p.Detail = proposal.Unknown, "it was cut short: "+err.Error()
	}
}

// excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	head, tail []byte
	total      int64
}

func (e *excerpt) Write(data []byte) (int, error) {
	e.total += int64(len(data))
	room := min(len(data), keptOutput-len(e.head))
	e.head, e.tail = append(e.head, data[:room]...), append(e.tail, data[max(room, len(data)-keptOutput):]...)
	e.tail = e.tail[max(0, len(e.tail)-keptOutput):]
	return len(data), nil
}

func (e *excerpt) String() string {
	gap := ""
	if left := e.total - int64(len(e.head)+len(e.tail)); left > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out]\n", left)
	}
	return plain.Text(strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "\uFFFD"))
}
