package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/record/workspace"
)

// maxMissedHeartbeats is how many heartbeats a runner may miss after it was told to stop. They are counted and not timed, so that a
// machine that stalls both processes does not make the runner look stuck.
const maxMissedHeartbeats = 30

// KillIfStuck kills the spore's runner once it has shown no heartbeat for three seconds, unless done is called first. A
// runner that is busy ending its turn still has a heartbeat. After a kill, the next runner records the turn's end, as after
// any crash.
func KillIfStuck(ws workspace.Workspace) (done func()) {
	ctx, done := context.WithCancel(context.Background())
	go func() {
		if awaitSilence(ctx, ws, maxMissedHeartbeats) {
			_ = killRunner(ws) // if this fails, the caller just keeps waiting for the turn's end
		}
	}()
	return done
}

// awaitSilence waits until the lock's holder has missed this many heartbeats in a row. It returns false if ctx ends first.
func awaitSilence(ctx context.Context, ws workspace.Workspace, beats int) bool {
	last := ws.LastHeartbeat()
	for missed := 0; missed < beats; missed++ {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(workspace.HeartbeatInterval):
		}
		if latest := ws.LastHeartbeat(); !latest.Equal(last) {
			last, missed = latest, -1
		}
	}
	return true
}

// KillIfSuspended kills a runner that a signal has stopped.
func KillIfSuspended(ws workspace.Workspace) {
	holder, _ := ws.Holder()
	if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", holder.PID)); strings.Contains(string(status), "\nState:\tT") {
		_ = killRunner(ws)
	}
}

// killRunner kills the holder of a spore's lock, but only if it is a runner in another process. Other commands take the lock
// too.
func killRunner(ws workspace.Workspace) error {
	holder, _ := ws.Holder()
	if holder.PID <= 0 || holder.PID == os.Getpid() {
		return nil
	}
	// Take the pidfd first, and then check that the same process still holds the lock. So a reused pid is never killed.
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
