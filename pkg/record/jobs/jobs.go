// Package jobs keeps the record of a spore's jobs in step with their processes. It lists jobs, stops them, and records their
// ends.
package jobs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	listedEnded = 20
	// stopGrace is how long a job's runner has to record its end, before it is killed.
	stopGrace = 10 * time.Second
)

// Output is what the message about a job's end says of its output.
type Output struct {
	// Cut means that the job's file lacks some of it.
	Cut  bool
	Tail []byte
}

// End records a job's end and the message about it in one transaction, unless another process has done so. With routed, the
// message waits for a router.
func End(rec *record.Record, jobNo int64, end job.End, output Output, routed bool) (ended bool, err error) {
	err = rec.WriteSynced(func(tx record.Tx) {
		j := tx.Job(jobNo)
		if ended = j.Status == job.Running; !ended {
			return
		}
		if j.End, j.EndedAt = end, tx.Now; j.Status == job.Interrupted && j.Stopping {
			j.Status = job.Stopped
		}
		j.Progress = progress(rec.Workspace, j)
		report, _ := json.MarshalIndent(struct {
			job.Job
			OutputCut  bool   `json:"outputCut,omitempty"`
			OutputTail string `json:"outputTail,omitempty"`
		}{j, output.Cut, plain.Text(string(output.Tail))}, "", " ")
		file, _ := Attach(rec.Workspace, filepath.Join("job-"+j.Run, "job.json"), string(report)) // the message is sent even if this fails
		tx.EndJob(j, file, routed && file != nil)
	})
	return ended && err == nil, err
}

// Attach stores a text for a message from a job.
func Attach(ws workspace.Workspace, name, text string) ([]event.File, error) {
	path := filepath.Join(workspace.Attachments, name)
	if err := atomicfile.ReplaceUnder(ws.Dir, path, []byte(text), 0o644, atomicfile.Volatile); err != nil {
		return nil, err
	}
	return []event.File{{Path: path, Bytes: int64(len(text))}}, nil
}

// Reap records the end of each job whose runner has died, and returns those jobs. It starts no turn for their messages.
func Reap(rec *record.Record) (reaped []job.Job, err error) {
	var open []job.Job
	err = rec.Read(func(tx record.Tx) { open = tx.OpenJobs() })
	for _, j := range open {
		if !rec.Workspace.RunsJob(j.JobNo) {
			ended, failure := End(rec, j.JobNo, job.End{Status: job.Interrupted}, Output{}, false)
			if err = cmp.Or(err, failure); ended {
				reaped = append(reaped, j)
			}
		}
	}
	return reaped, err
}

// List returns the open jobs, and then those that ended last. It changes nothing.
func List(rec *record.Record) (all []job.Job, err error) {
	err = rec.Read(func(tx record.Tx) { all = append(tx.OpenJobs(), tx.EndedJobs(listedEnded)...) })
	for i, j := range all {
		if j.Status == job.Running && !rec.Workspace.RunsJob(j.JobNo) { // it has ended since the read, or crashed
			err = cmp.Or(err, rec.Read(func(tx record.Tx) { all[i] = tx.Job(j.JobNo) }))
			if all[i].Status == job.Running {
				all[i].Status = job.Interrupted
			}
		}
		// Jobs of the same name share one file, so it describes only the latest of them.
		if !slices.ContainsFunc(all, func(later job.Job) bool { return later.Name == j.Name && later.JobNo > j.JobNo }) {
			all[i].Progress = progress(rec.Workspace, j)
		}
	}
	return all, err
}

// progress is the last line of a file that the job may replace or append to.
func progress(ws workspace.Workspace, j job.Job) string {
	const window, longest = 4096, 200
	file, info, err := beneath.OpenFile(ws.Path(workspace.Data), filepath.Join(j.Dir(), job.ProgressFile), os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return ""
	}
	defer file.Close()
	end, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-window), window))
	text := strings.TrimSpace(string(end))
	return plain.Line(text[strings.LastIndexAny(text, "\r\n")+1:], longest)
}

// Stop ends the running job with a name, or every job if name is empty. It returns the jobs once all their processes are gone.
// It calls wake if the spore now has a message to read.
func Stop(rec *record.Record, name string, wake func() error) (stopped []job.Job, err error) {
	ws := rec.Workspace
	if err := rec.Read(func(tx record.Tx) { stopped = tx.OpenJobs() }); err != nil {
		return nil, err
	}
	// A job whose runner has died is left to Reap, which records it as interrupted.
	stopped = slices.DeleteFunc(stopped, func(j job.Job) bool { return name != "" && j.Name != name || !ws.RunsJob(j.JobNo) })
	for _, j := range stopped {
		_ = rec.Write(func(tx record.Tx) { tx.OrderJobStop(j) }) // a full disk must not make a job unstoppable
		err = errors.Join(err, terminate(ws, j))
	}
	reaped, failure := Reap(rec)
	if len(reaped) > 0 {
		failure = errors.Join(failure, wake())
	}
	if len(stopped) == 0 {
		return nil, cmp.Or[error](failure, fault.New(fault.NotRunning, "%s", strings.TrimSpace(ws.Name+" runs no job "+name)))
	}
	return stopped, errors.Join(err, failure, rec.Read(func(tx record.Tx) {
		for i, j := range stopped {
			stopped[i] = tx.Job(j.JobNo)
		}
	}))
}

func terminate(ws workspace.Workspace, j job.Job) error {
	// Take the pidfd first. If the lock is still held afterwards, the pid cannot have passed to another process.
	runner, err := os.FindProcess(j.PID)
	if err != nil || !ws.RunsJob(j.JobNo) {
		return err
	}
	if err := runner.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	_ = runner.Signal(syscall.SIGCONT) // a suspended runner would not see it
	defer time.AfterFunc(stopGrace, func() { _ = runner.Kill() }).Stop()
	lock, err := ws.LockJob(j.JobNo, true)
	if err != nil {
		return err
	}
	return lock.Close()
}
