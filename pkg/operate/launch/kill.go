package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/workspace"
)

// stopGrace is how long a runner has to obey a stop. It covers the waits of an ordinary end: for the broker, and for another spore's changes.
const stopGrace = 10 * time.Second

// KillUnlessDone kills the spore's present runner after a grace, unless done is called first.
// The next runner then ends the turn on record, as after any crash.
func (s Starter) KillUnlessDone(ws workspace.Workspace) (done func()) {
	first, _ := ws.Holder()
	overdue := time.AfterFunc(stopGrace, func() {
		if now, held := ws.Holder(); !held || now != first {
			return
		}
		if s.Launcher == nil {
			_ = KillRunner(ws) // whoever waits for the turn's end goes on waiting
		} else {
			_, _ = Call[rpc.None](s.Launcher, MethodKill, ws.Name)
		}
	})
	return func() { overdue.Stop() }
}

// KillRunner kills the holder of a spore's lock, if that is a runner in another process. A backup, for one, takes the lock too.
func KillRunner(ws workspace.Workspace) error {
	holder, _ := ws.Holder()
	if holder.PID <= 0 || holder.PID == os.Getpid() {
		return nil
	}
	// The handle is a pidfd, and is taken first: while the lock is held, the number cannot pass to another process.
	process, err := os.FindProcess(holder.PID)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", holder.PID))
	if again, held := ws.Holder(); !held || again != holder || !slices.Contains(strings.Split(string(arguments), "\x00"), sibling.RunnerVerb) {
		return nil
	}
	if err := process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}
