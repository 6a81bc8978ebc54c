package spore

import (
	"context"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Job is a command that outlives the turn that started it.
type Job = job.Job

// silencedByJobNews tells of held news that waits for an answer, or that no clock is going to send.
func silencedByJobNews(h *Host, ws workspace.Workspace, d *Details) []Silence {
	if d.Definition == nil || d.Definition.Jobs.Count == 0 || d.State == StateRunning {
		return nil
	}
	var held []record.Arrival
	_ = h.read(ws.Name, func(tx record.Tx) { held = tx.Held() }) // a failure is the spore's Problem
	for _, a := range held {
		switch origin, name := a.Sender(); {
		case origin != record.FromJob:
		case d.State == StateWaiting:
			return []Silence{waitsFor("news of the job "+name, awaitsAnswer(ws, *d.Last))}
		case d.Waiting == 0 && h.ClockStopped() != nil:
			return []Silence{waitsFor("news that a router has held", h.ClockStopped())}
		}
	}
	return nil
}

// Jobs returns a spore's running jobs, and then the last few that ended.
func (h *Host) Jobs(name string) ([]Job, error) {
	rec, err := h.record(name)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	return runner.ListJobs(rec)
}

// StopJob ends one job of a spore, or all of them if jobName is empty, and returns them once their ends are on record.
func (h *Host) StopJob(name, jobName string) ([]Job, error) {
	rec, err := h.record(name)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	return runner.StopJobs(rec, h.Config, jobName)
}

// haltJobs is a pause's part, and reports whether there were any.
func (h *Host) haltJobs(ws workspace.Workspace) (bool, error) {
	if !ws.RunsJobs() {
		return false, nil
	}
	_, err := h.StopJob(ws.Name, "")
	if fault.Is(err, NotRunning) {
		return false, nil
	}
	return err == nil, err
}

// reapJobs tells a spore of the jobs that a crash or a reboot ended.
func reapJobs(_ context.Context, v *visit) error {
	dead := false
	for _, jobNo := range v.summary.OpenJobs {
		dead = dead || !v.ws.RunsJob(jobNo)
	}
	if !dead {
		return nil
	}
	rec, err := record.Open(v.ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	reaped, err := runner.ReapJobs(rec)
	for _, j := range reaped {
		v.tell(Ticked{Subject: "job " + j.Name, Action: Action(job.Interrupted), Detail: "its runner had died"})
	}
	if len(reaped) > 0 {
		_, err = runner.Wake(v.ws, nil)
	}
	return err
}
