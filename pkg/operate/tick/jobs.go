package tick

import (
	"context"

	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/jobs"
	"github.com/spore/spore/pkg/runner"
)

// reapJobs tells a spore of the jobs that a crash or a reboot ended.
func reapJobs(_ context.Context, t *sporeTick) error {
	dead := false
	for _, jobNo := range t.summary.OpenJobs {
		dead = dead || !t.ws.RunsJob(jobNo)
	}
	if !dead {
		return nil
	}
	rec, err := record.Open(t.ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	reaped, err := jobs.Reap(rec)
	for _, j := range reaped {
		t.tell(clock.Ticked{Subject: "job " + j.Name, Action: clock.Action(job.Interrupted), Detail: "its runner had died"})
	}
	if len(reaped) > 0 {
		_, err = runner.Wake(t.ws, nil)
	}
	return err
}
