package confine

import (
	"testing"
	"time"

	"github.com/spore/spore/pkg/sandbox/label"
)

func TestOnlyWhatASandboxCouldHoldIsLaidAtItsDoor(t *testing.T) {
	u, now := unexplained{others: 1000}, time.Now()
	for i, step := range []struct {
		rest int64
		held held
		want int64
	}{
		{5000, held{}, 0},             // the machine grew while all was in sight
		{5030, held{unseen: 100}, 30}, // a map filled
		{9000, held{unseen: 100}, 100},
		{9000, held{}, 0},
		{9500, held{parked: true}, 0}, // it may be on its way
		{9500, held{}, 0},
		{9600, held{parked: true}, 0},
		{9900, held{parked: true}, 400},
		{2000, held{parked: true}, 0},
	} {
		now = now.Add(transit)
		if got := u.estimate(step.rest, &step.held, now); got != step.want {
			t.Errorf("step %d: got %d, want %d", i, got, step.want)
		}
	}
}

func TestAnIdleSuspectIsNotBlamedForItsBusyNeighbours(t *testing.T) {
	total := usage{groups: map[label.Label]group{1: {ticks: 1}, 2: {ticks: 9000}, 3: {ticks: 9000}}}
	h := held{suspects: map[label.Label]int64{1: unbounded, 2: 100}}
	if got, want := h.fillable(total), int64(2*fillPerTick+100); got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}
