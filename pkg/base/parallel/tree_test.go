package parallel

import (
	"sync/atomic"
	"testing"
)

func TestTreeWaitsForEveryJob(t *testing.T) {
	var leaves atomic.Int64
	var branch func(team *Team, depth int)
	branch = func(team *Team, depth int) {
		if depth == 0 {
			leaves.Add(1)
			return
		}
		for range 10 {
			team.Add(func() { branch(team, depth-1) })
		}
	}
	Tree(func(team *Team) { branch(team, 4) })
	if leaves.Load() != 10_000 {
		t.Errorf("%d leaves were reached", leaves.Load())
	}
}
