package runner

import (
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
)

// beginJobChanges records what a job does to the grants of jobs.writes. The job counts as one long writing
// call of the turn that started it, so its changes are recorded, salvaged and undone as any others are.
func (r *run) beginJobChanges() error {
	var trees []string
	for _, dir := range r.plan.Lent {
		if dir.JobWrites {
			trees = append(trees, dir.Root)
		}
	}
	if len(trees) == 0 {
		return nil
	}
	writing := inspection.Writing{Trees: trees, Run: inspection.Run(r.Run), State: string(record.Accepted)}
	writing.Run.TurnNo = r.command.job.TurnNo
	log := r.newChangeLog(writing)
	if err := log.begin(r.ctx, &call{}); err != nil {
		return err
	}
	r.jobChanges = log
	return nil
}

func (r *run) endJobChanges(ending *record.Ending) {
	if r.jobChanges == nil {
		return
	}
	if _, err := r.jobChanges.end(""); err != nil {
		ending.StopReason, ending.Error, ending.Detail = event.Failed, Unrecorded, err.Error()
	}
}

// refuseBesideJob spares a call the wait for a lock that a job may hold for hours.
func (r *run) refuseBesideJob(c *call) error {
	if !r.plan.Can.Jobs || len(r.def.Jobs.Writes) == 0 || !c.writes() {
		return nil
	}
	var open []job.Job
	err := r.turn.rec.Read(func(tx record.Tx) { open = tx.OpenJobs() })
	for _, j := range open {
		if r.turn.ws.RunsJob(j.JobNo) {
			return fault.New(JobLimit, "the job %s is writing, and until it ends only read and exec work", j.Name).Hint("end the turn, or stop the job from exec")
		}
	}
	return err
}
