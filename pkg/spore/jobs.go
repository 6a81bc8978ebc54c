package spore

import (
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/jobs"
	"github.com/spore/spore/pkg/record/workspace"
)

// Job is a command that outlives the turn that started it.
type Job = job.Job

// jobNewsObstacles tells of held news that waits for an answer, or that no clock is going to send.
func jobNewsObstacles(h *Host, ws workspace.Workspace, d *Details) []Obstacle {
	if d.Definition == nil || d.Definition.Jobs.Count == 0 || d.State == StateRunning {
		return nil
	}
	var held []record.Arrival
	_ = h.read(ws.Name, func(tx record.Tx) { held = tx.Held() }) // a failure is the spore's Problem
	for _, a := range held {
		switch origin, name := a.Sender(); {
		case origin != record.FromJob:
		case d.State == StateWaiting:
			return []Obstacle{waitsFor("news of the job "+name, clock.AwaitsAnswer(ws, *d.Last))}
		case d.Waiting == 0 && clock.Stopped(h.Config) != nil:
			return []Obstacle{waitsFor("news that a router has held", clock.Stopped(h.Config))}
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
	return jobs.List(rec)
}

// StopJob ends one job of a spore, or all of them if jobName is empty, and returns them once their ends are on record.
func (h *Host) StopJob(name, jobName string) ([]Job, error) {
	rec, err := h.record(name)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	return jobs.Stop(rec, jobName, func() (err error) {
		if _, paused := h.Paused(); !paused { // or else the end of the pause starts the turn
			_, err = h.Starter.Wake(rec.Workspace, nil)
		}
		return err
	})
}
