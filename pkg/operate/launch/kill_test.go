package launch

import (
	"context"
	"os/exec"
	"testing"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/record/workspace"
)

func TestOnlyARunnerWithNoHeartbeatCountsAsStuck(t *testing.T) {
	t.Parallel()
	const beats = 8
	ws := workspace.Workspace{Dir: t.TempDir()}
	lock, err := ws.TryLock()
	if lock == nil {
		t.Fatal(err)
	}
	defer lock.Release()
	ending, ended := context.WithTimeout(t.Context(), 2*beats*workspace.HeartbeatInterval)
	defer ended()
	go ws.Heartbeat(ending)
	if awaitSilence(ending, ws, beats) {
		t.Error("a runner whose ending is slow counts as stuck")
	}
	if !awaitSilence(t.Context(), ws, 2) {
		t.Error("a silent runner does not count as stuck")
	}
}

func TestASilentRunnerIsKilled(t *testing.T) {
	t.Parallel()
	ws := workspace.Workspace{Dir: t.TempDir()}
	lock, err := ws.TryLock()
	if lock == nil {
		t.Fatal(err)
	}
	defer lock.Release()
	runner := exec.Command("sh", "-c", "read line", sibling.RunnerVerb)
	if _, err := runner.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := runner.Start(); err != nil {
		t.Fatal(err)
	}
	lock.Sign(runner.Process.Pid)
	defer KillIfStuck(ws)()
	if err := runner.Wait(); runner.ProcessState.String() != "signal: killed" {
		t.Errorf("it ended with %v", err)
	}
}
