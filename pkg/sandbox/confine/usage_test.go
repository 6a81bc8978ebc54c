package confine

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEachKernelKillCountsOnce(t *testing.T) {
	events, err := os.Create(filepath.Join(t.TempDir(), "memory.events"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = events.Close() }()
	counter := killCounter{events: events}
	for _, step := range []struct {
		kills string
		rose  bool
	}{{"0", false}, {"1", true}, {"1", false}, {"2", true}} {
		if _, err := events.WriteAt([]byte("low 0\nhigh 0\nmax 9\noom 7\noom_kill "+step.kills+"\noom_group_kill 0\n"), 0); err != nil {
			t.Fatal(err)
		}
		if counter.rose() != step.rose {
			t.Errorf("at %s kills, want rose to be %t", step.kills, step.rose)
		}
	}
}
