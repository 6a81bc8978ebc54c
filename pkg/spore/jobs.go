package spore

import (
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/jobs"
)

// Job is a command that outlives the turn that started it.
type Job = job.Job

// Jobs returns a spore's running jobs, and then the last few that ended.
func (h *Host) Jobs(name string) ([]Job, error) {
	rec, err := h.record(name)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	return jobs.List(rec)
}

// StopJob ends one job of a spore, or all of them if jobName is empty. It returns the jobs once their ends are recorded.
func (h *Host) StopJob(name, jobName string) ([]Job, error) {
	rec, err := h.record(name)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	return jobs.Stop(rec, jobName, func() (err error) {
		if _, paused := h.Paused(); !paused { // while paused, the turn starts when the pause ends
			_, err = h.Starter.Wake(rec.Workspace, nil)
		}
		return err
	})
}
