// Package background starts spore's background processes, and does not wait for them. It imports none of their code, so both
// the library and the runner can use it.
package background

import (
	"context"
	"io"
	"math"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/timerslack"
	"github.com/spore/spore/pkg/record/workspace"
)

// StartWithLock starts a hidden subcommand of spore, and hands it a lock. The new process waits until goAhead is closed.
func StartWithLock(ws workspace.Workspace, lock *os.File, verb string, args ...string) (goAhead *os.File, pid int, err error) {
	child, err := sibling.Verb(context.Background(), append(Arguments(verb, ws), args...)...)
	if err != nil {
		return nil, 0, err
	}
	diagnostics, err := OpenDiagnostics(ws)
	if err != nil {
		return nil, 0, err
	}
	defer diagnostics.Close()
	held, goAhead, err := os.Pipe()
	if err != nil {
		return nil, 0, err
	}
	defer held.Close()
	child.Dir, child.Stdin, child.Stderr, child.ExtraFiles = "/", held, diagnostics, []*os.File{lock}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Do not pass on descriptors that the shell left open, such as the lock of flock(1). This process may exit before the
	// child could close them.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err := timerslack.Loosely(child.Start); err != nil {
		_ = goAhead.Close()
		return nil, 0, err
	}
	go func() { _ = child.Wait() }()
	return goAhead, child.Process.Pid, nil
}

// Arguments returns the command line that gives a hidden subcommand its workspace.
func Arguments(verb string, ws workspace.Workspace) []string {
	return []string{verb, ws.Name, ws.Dir, ws.Home}
}

// OpenDiagnostics opens the file that receives a hidden subcommand's stderr.
func OpenDiagnostics(ws workspace.Workspace) (*os.File, error) {
	return os.OpenFile(ws.Path(workspace.Err), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o644)
}

// StartSibling starts another of spore's programs, which may outlive this process.
func StartSibling(stderr io.Writer, name string, args ...string) error {
	program, err := sibling.Path(name)
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: program, Args: append([]string{program}, args...), Dir: "/", Stderr: stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := child.Start(); err != nil {
		return err
	}
	go func() { _ = child.Wait() }()
	return nil
}
