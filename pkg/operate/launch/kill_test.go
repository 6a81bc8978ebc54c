package launch

import (
	"context"
	"testing"

	"github.com/spore/spore/pkg/record/workspace"
)

func TestOnlyARunnerWithNoHeartbeatCountsAsStuck(t *testing.T) {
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
