package runner

import (
	"context"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/timerslack"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

const lockDescriptor = 3

// Wake makes sure that a runner will see what deliver puts in the record, and reports whether it
// started one. A new runner boots while deliver waits for the disk. deliver may be nil.
func Wake(ws workspace.Workspace, deliver func() error) (started bool, err error) {
	if deliver == nil {
		return start(ws, func() error { return nil })
	}
	delivered := false
	started, err = start(ws, func() error {
		delivered = true
		return deliver()
	})
	if delivered || err != nil {
		return started, err
	}
	if err := deliver(); err != nil {
		return false, err
	}
	// The holder may have left before the message was in. The message is safe even if this fails.
	started, _ = Wake(ws, nil)
	return started, nil
}

// start calls deliver only if it has taken the lock and started a runner.
func start(ws workspace.Workspace, deliver func() error) (bool, error) {
	lock, err := ws.TryLock()
	if lock == nil {
		return false, err
	}
	goAhead, pid, err := launch(ws, lock.File, sibling.RunnerVerb)
	if err == nil {
		lock.Sign(pid)
	}
	_ = lock.File.Close()
	if err != nil {
		return false, fault.From(err, fault.StartFailed)
	}
	defer goAhead.Close()
	return true, deliver()
}

// launch hands the lock to a new runner, which waits until the returned file is closed.
func launch(ws workspace.Workspace, lock *os.File, verb string, args ...string) (goAhead *os.File, pid int, err error) {
	runner, err := sibling.Verb(context.Background(), append(arguments(verb, ws), args...)...)
	if err != nil {
		return nil, 0, err
	}
	diagnostics, err := openDiagnostics(ws)
	if err != nil {
		return nil, 0, err
	}
	defer diagnostics.Close()
	held, goAhead, err := os.Pipe()
	if err != nil {
		return nil, 0, err
	}
	defer held.Close()
	runner.Dir, runner.Stdin, runner.Stderr, runner.ExtraFiles = "/", held, diagnostics, []*os.File{lock}
	runner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The sender may return before the runner could close what the shell left open, such as the lock of a flock.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err := timerslack.Loosely(runner.Start); err != nil {
		_ = goAhead.Close()
		return nil, 0, err
	}
	go func() { _ = runner.Wait() }()
	return goAhead, runner.Process.Pid, nil
}

func arguments(verb string, ws workspace.Workspace) []string {
	return []string{verb, ws.Name, ws.Dir, ws.Home}
}

func openDiagnostics(ws workspace.Workspace) (*os.File, error) {
	return os.OpenFile(ws.Path(workspace.Err), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o644)
}
