package runner

import (
	"slices"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/sandbox"
)

// withJobWrites lets a job change the grants of jobs.writes. It is one long writing call of the turn that
// started it, so its changes are recorded, swept, salvaged and undone as any others are.
func withJobWrites(r *run, j job.Job) error {
	var trees []*project.Guard
	for i, grant := range r.def.Writes {
		if slices.Contains(r.def.Jobs.Writes, grant.Name) {
			trees = append(trees, r.lent.trees[i])
		}
	}
	if len(trees) == 0 {
		return nil
	}
	t := r.turn
	r.beforeBox = append(r.beforeBox, func() error {
		recorder := changes.NewRecorder(t.rec, t.config.StateDir, trees, nil)
		whose := changes.Call{Workspace: t.ws, Run: r.Run, State: record.Accepted}
		whose.Run.TurnNo = j.TurnNo
		if err := recorder.Begin(r.ctx, whose, false); err != nil {
			return unrecorded(err)
		}
		r.onEnd = append(r.onEnd, func(ending *record.Ending) {
			if _, err := recorder.End(false, nil); err != nil {
				ending.StopReason, ending.Error, ending.Detail = event.Failed, Unrecorded, unrecorded(err).Error()
			}
		})
		for _, tree := range trees {
			r.grant(tree.Root, sandbox.Writable)
		}
		return nil
	})
	return nil
}

// refuseBesideJob spares a call the wait for a lock that a job may hold for hours.
func (r *run) refuseBesideJob(c *call) error {
	if !c.writes() {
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
