package runner

import (
	"testing"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
)

func testLimits() definition.Limits {
	return definition.Limits{
		Rounds: definition.Bound[int]{Soft: 10, Hard: 12},
		Cost:   definition.Bound[money.Micros]{Soft: 1000, Hard: 1500},
		Wall:   definition.Bound[time.Duration]{Soft: time.Hour, Hard: 2 * time.Hour},
	}
}

func TestWhichLimitIsCrossed(t *testing.T) {
	for _, test := range []struct {
		name              string
		rounds            int
		spent             money.Micros
		elapsed           time.Duration
		stuck             bool
		soft, hard, cells event.Dimension
	}{
		{name: "just short of all", rounds: 9, spent: 999},
		{name: "soft rounds do not hold for cells", rounds: 10, soft: event.Rounds},
		{name: "cost before rounds", rounds: 10, spent: 1000, soft: event.Cost, cells: event.Cost},
		{name: "time before cost", spent: 1000, elapsed: time.Hour, soft: event.Wall, cells: event.Wall},
		{name: "hard rounds", rounds: 12, hard: event.Rounds},
		{name: "hard before soft", rounds: 10, spent: 1500, hard: event.Cost, cells: event.Cost},
		{name: "no progress", stuck: true, soft: event.Progress},
	} {
		b := &budget{limits: testLimits(), started: time.Now().Add(-test.elapsed), rounds: test.rounds, stuck: test.stuck}
		b.charge(protocol.Charge{Cost: test.spent})
		if soft, hard := b.crossed(); soft != test.soft || hard != test.hard || b.sharedSoft() != test.cells {
			t.Errorf("%s: soft %q, hard %q, for cells %q", test.name, soft, hard, b.sharedSoft())
		}
	}
}

func TestExtendStopsAtTheCeiling(t *testing.T) {
	b, ceiling := &budget{limits: testLimits()}, definition.Extend{Rounds: 20, Wall: 3 * time.Hour}
	b.extend(event.Rounds, 5, ceiling)
	b.extend(event.Rounds, 100, ceiling)
	b.extend(event.Cost, 100, ceiling) // it has no ceiling, so it stays
	b.extend(event.Wall, int64(time.Minute), ceiling)
	want := testLimits()
	want.Rounds.Soft, want.Rounds.Hard = 18, 20
	want.Wall.Soft, want.Wall.Hard = 61*time.Minute, 121*time.Minute
	if b.limits != want {
		t.Errorf("got %+v, want %+v", b.limits, want)
	}
}

func TestWrapNeverAddsTime(t *testing.T) {
	for grace, hard := range map[time.Duration]time.Duration{0: time.Hour, time.Minute: time.Minute, 9 * time.Hour: 2 * time.Hour} {
		b := &budget{limits: testLimits()}
		if b.wrap(grace); b.limits.Wall.Soft != 0 || b.limits.Wall.Hard != hard {
			t.Errorf("with a grace of %s the wall is %+v", grace, b.limits.Wall)
		}
	}
}

func TestTheWallEndsARun(t *testing.T) {
	r := testRun(t)
	r.startClock()
	r.budget.wrap(time.Nanosecond)
	<-r.ctx.Done()
	if r.ending.StopReason != event.Wall.Hard() {
		t.Errorf("it ended as %+v", r.ending)
	}
}
