package runner

import (
	"testing"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

func TestATurnHasAHeartbeatOnlyOnceItIsEnding(t *testing.T) {
	r := testRun(t)
	ws := r.turn.ws
	lock, err := ws.TryLock()
	if lock == nil {
		t.Fatal(err)
	}
	defer lock.Release()
	signed := ws.LastHeartbeat()
	defer r.turn.beatWhileEnding()()
	if time.Sleep(2 * workspace.HeartbeatInterval); !ws.LastHeartbeat().Equal(signed) {
		t.Fatal("a runner that ignores a stop would be spared")
	}
	r.end(record.Ending{StopReason: event.Cancelled})
	for giveUp := time.Now().Add(time.Minute); ws.LastHeartbeat().Equal(signed); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("a runner that is ending its turn would be killed")
		}
	}
}
