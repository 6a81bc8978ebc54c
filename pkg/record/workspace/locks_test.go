package workspace_test

import (
	"os"
	"testing"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/record/workspace"
)

func TestTurnsDutiesAndJobsLockApartInHiddenFiles(t *testing.T) {
	ws := workspace.Workspace{Dir: t.TempDir()}
	turn, err := ws.TryLock()
	if turn == nil {
		t.Fatal(err)
	}
	defer turn.Release()
	duty, err := ws.Take(workspace.Delivering, false)
	if duty == nil || ws.RunsJobs() {
		t.Fatalf("the duty is %v (%v), and a job runs: %t", duty, err, ws.RunsJobs())
	}
	defer duty.Close()
	if again, err := ws.Take(workspace.Delivering, false); again != nil || err != nil {
		t.Errorf("a second process got the duty: %v", err)
	}
	job, err := ws.LockJob(1, false)
	if job == nil || !ws.RunsJob(1) || ws.RunsJob(2) || !ws.RunsJobs() {
		t.Errorf("job 1 does not run alone: %v", err)
	}
	if _ = job.Close(); ws.RunsJobs() {
		t.Error("the job outlived its lock")
	}
	entries, _ := os.ReadDir(ws.Dir)
	for _, entry := range entries {
		if !workspace.Hidden(entry.Name()) || entry.Name() == workspace.BellFile {
			t.Errorf("a lock is in %s", entry.Name())
		}
	}
}

func TestAJobOfTheFirstReleaseStillCountsAsRunning(t *testing.T) {
	ws := workspace.Workspace{Dir: t.TempDir()}
	old, err := filelock.Byte(1<<20+3).Open(ws.Path("bell"), false)
	if old == nil {
		t.Fatal(err)
	}
	defer old.Close()
	if taken, err := ws.LockJob(3, false); taken != nil || err != nil || !ws.RunsJob(3) || ws.RunsJob(4) || !ws.RunsJobs() {
		t.Errorf("job 3 does not run alone: %v", err)
	}
}

func TestADutyOfTheFirstReleaseStillExcludes(t *testing.T) {
	ws := workspace.Workspace{Dir: t.TempDir()}
	old, err := filelock.Byte(1).Open(ws.Path("bell"), false)
	if old == nil {
		t.Fatal(err)
	}
	if taken, err := ws.Take(workspace.Delivering, false); taken != nil || err != nil {
		t.Fatalf("two couriers are at work: %v", err)
	}
	other, err := ws.Take(workspace.Ticking, false)
	if other == nil {
		t.Fatalf("a delivery holds up a tick: %v", err)
	}
	defer other.Close()
	go old.Close()
	taken, err := ws.Take(workspace.Delivering, true)
	if taken == nil {
		t.Fatalf("the duty was not passed on: %v", err)
	}
	_ = taken.Close()
}
