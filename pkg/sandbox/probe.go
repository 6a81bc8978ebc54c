package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/fault"
)

// The Landlock ABIs that matter to a sandbox without namespaces.
const (
	ABIRefer       = 2 // files can move between directories
	ABIScopes      = 6 // signals and abstract sockets stay inside
	ABIUnixSockets = 9 // connecting to a named socket is a right
)

// Report is what this machine can enforce.
type Report struct {
	Mode Mode `json:"mode"`
	// Landlock is the kernel's ABI version; zero is none.
	Landlock int `json:"landlock"`
	// Processes and RAM name the means that enforce those limits.
	Processes string `json:"processes,omitempty"`
	RAM       string `json:"ram,omitempty"`
	// Gaps says, a sentence each, what the mode leaves open on this machine.
	Gaps []string `json:"gaps,omitempty"`
	// Failure is nil if a sandbox was built and ran a command in every view. Its hint is the remedy.
	Failure *fault.Error `json:"failure,omitempty"`
}

// Probe tries the whole set-up. It works in home, or in the nearest directory above it that exists,
// since what a sandbox can do depends on the file system.
func Probe(ctx context.Context, mode Mode, home string) Report {
	report := Report{Mode: mode}
	report.Landlock, _ = landlockABI(Contained)
	report.Failure = fault.From(report.try(ctx, home), fault.ContainFailed)
	return report
}

func (r *Report) try(ctx context.Context, home string) error {
	dir, err := os.MkdirTemp(home, ".spore-probe-")
	for errors.Is(err, fs.ErrNotExist) && home != filepath.Dir(home) {
		home = filepath.Dir(home)
		dir, err = os.MkdirTemp(home, ".spore-probe-")
	}
	if err != nil {
		return fault.New(fault.ContainFailed, "cannot test the sandbox: %w", err).Hint("spore config set home DIR chooses another place for the spores")
	}
	defer func() { _ = os.RemoveAll(dir) }()
	box, err := Start(ctx, Policy{
		Mode: r.Mode, Grants: []Grant{{Path: dir, Access: Writable}}, Listen: []string{"127.0.0.1:3128"}, Processes: 512, RAM: 1 << 30,
	})
	if err != nil {
		return err
	}
	defer func() { _ = box.Close() }()
	r.describe(box)
	for _, view := range []View{ReadView, WriteView, AgentView} {
		process, err := box.Start(Command{Argv: []string{"/bin/sh", "-c", "echo >file"}, Dir: dir, View: view, Timeout: 10 * time.Second})
		if err != nil {
			return err
		}
		exit, err := process.Wait()
		if err != nil {
			return err
		}
		if wrote := exit.Code == 0; wrote != (view != ReadView || r.Mode == Unsafe) {
			return fault.New(fault.ContainFailed, "a trial write in view %d ended with status %d", view, exit.Code).Hint("report this, with the output of `uname -a`")
		}
	}
	return nil
}

func (r *Report) describe(box *Sandbox) {
	r.Mode, r.Processes, r.RAM = box.plan.Mode, "watchdog", "watchdog"
	if box.cgroup != nil {
		r.Processes, r.RAM = "cgroup v2 and watchdog", "cgroup v2 and watchdog"
	} else if box.plan.TaskLimit > 0 {
		r.Processes = "RLIMIT_NPROC and watchdog"
	}
	gap := func(open bool, text string) {
		if open {
			r.Gaps = append(r.Gaps, text)
		}
	}
	bare := r.Mode == Uncontained
	gap(r.Mode == Unsafe, "nothing is confined")
	gap(bare, "the host's network and its list of processes are open")
	gap(bare, "the modes and times of the user's files can be changed, even outside the grants")
	gap(bare && r.Landlock < ABIScopes, "the user's other processes can be signalled")
	gap(bare && r.Landlock < ABIUnixSockets, "no Unix socket can be opened, so programs that ask the runner do not work")
	gap(bare && r.Landlock < ABIRefer, "files move between directories only by copying")
	gap(r.Mode != Unsafe && os.Geteuid() == 0 && !box.foreign,
		"commands run as root without capabilities; files that only root may read are hidden in /etc, /usr/local/etc and the top of /opt, but not elsewhere under /usr")
}
