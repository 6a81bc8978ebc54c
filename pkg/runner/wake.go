package runner

import (
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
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
	// The runner that held the lock may have exited before the message was written. The message is safe even if this fails.
	started, _ = Wake(ws, nil)
	return started, nil
}

// start calls deliver only if it has taken the lock and started a runner.
func start(ws workspace.Workspace, deliver func() error) (bool, error) {
	lock, err := ws.TryLock()
	if lock == nil {
		return false, err
	}
	goAhead, pid, err := background.StartWithLock(ws, lock.File, sibling.RunnerVerb)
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
