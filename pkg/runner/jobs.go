package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/jobs"
	"github.com/spore/spore/pkg/record/workspace"
)

func (d caller) listJobs(context.Context, rpc.None) ([]job.Job, error) {
	return jobs.List(d.run.turn.rec)
}

func (d caller) startJob(_ context.Context, asked job.Request) (job.Job, error) {
	if d.call.Name != toolspec.WsExec {
		return job.Job{}, needsWsExec()
	}
	return d.run.startJob(asked)
}

func (d caller) stopJob(_ context.Context, name string) ([]job.Job, error) {
	t := d.run.turn
	if d.call.Name != toolspec.WsExec {
		return nil, needsWsExec()
	}
	if err := names.Check(name); err != nil {
		return nil, err
	}
	return jobs.Stop(t.rec, jobName(t.ws, name), func() error { return wakeForJob(t.ws, t.config) })
}

// jobName adds the conversation's name to a job's. The job directories of all conversations are in the same data/.
func jobName(ws workspace.Workspace, asked string) string {
	if _, conversation := workspace.Split(ws.Name); conversation != "" && !strings.HasSuffix(asked, "-"+conversation) {
		return asked + "-" + conversation
	}
	return asked
}

func needsWsExec() error {
	return fault.New(fault.Denied, "only a wsexec call may start or stop a job").Hint("run the same command with wsexec")
}

func checkJob(asked job.Request, grant definition.Jobs) error {
	switch line := strings.Join(asked.Command, " "); {
	case strings.TrimSpace(line) == "" || strings.ContainsRune(line, 0):
		return fault.New(fault.Usage, "the job has no command").Hint("give it after --")
	case len(line) > job.MaxCommandBytes:
		return fault.New(fault.TooLarge, "the command is past the limit of %s", units.FormatSize(job.MaxCommandBytes)).Hint("put it in a script")
	case asked.Wall < 0 || asked.Wall > grant.Wall:
		return fault.New(fault.JobLimit, "a job may take %s at most", units.FormatDuration(grant.Wall)).Hint("ask for less")
	}
	return names.Check(asked.Name)
}

// startJob starts a job. It commits the job only once the job's own runner holds its lock. So an open job whose lock is free has
// crashed.
func (r *run) startJob(asked job.Request) (job.Job, error) {
	t, grant := r.turn, r.def.Jobs
	if err := checkJob(asked, grant); err != nil {
		return job.Job{}, err
	}
	if _, err := jobs.Reap(t.rec); err != nil {
		return job.Job{}, err
	}
	j := job.Job{Name: jobName(t.ws, asked.Name), Run: newID(), TurnNo: r.TurnNo, Command: asked.Command, WallMs: max(cmp.Or(asked.Wall, grant.Wall).Milliseconds(), 1)}
	j.Mode = string(t.terms.Mode)
	var goAhead *os.File
	err := t.rec.WriteSynced(func(tx record.Tx) {
		tx.Fail(admitJob(tx, j.Name, grant))
		// A pause stops the turn and then looks for jobs, so none may start after the turn has ended.
		tx.Fail(r.ctx.Err())
		if tx.BeginJob(&j); tx.Failed() {
			return
		}
		var err error
		goAhead, j.PID, err = launchJob(t.ws, j)
		tx.Fail(err)
		tx.SignJob(j)
	})
	_ = goAhead.Close()
	return j, err
}

func admitJob(tx record.Tx, name string, grant definition.Jobs) error {
	open := tx.OpenJobs()
	for _, other := range open {
		if other.Name == name {
			return fault.New(fault.Exists, "the job %s is still running", name).Hint("stop it, or choose another name")
		}
	}
	if len(open) >= grant.Count {
		return fault.New(fault.JobLimit, "this spore is at its limit of jobs that run at once, which is %d", grant.Count).Hint("wait for the end of a job, or stop one")
	}
	return admitJobMessage(tx, grant)
}

func admitJobMessage(tx record.Tx, grant definition.Jobs) error {
	if tx.JobMessages(tx.Now.Add(-24*time.Hour)) >= grant.PerDay {
		return fault.New(fault.JobLimit, "jobs have used their %d messages of the last 24 hours", grant.PerDay).Hint("wait, or ask the user to raise jobs.perDay")
	}
	return nil
}

func launchJob(ws workspace.Workspace, j job.Job) (goAhead *os.File, pid int, err error) {
	if err := makeJobDir(ws, j); err != nil {
		return nil, 0, err
	}
	lock, err := ws.LockJob(j.JobNo, false)
	if lock == nil {
		return nil, 0, cmp.Or[error](err, fault.New(fault.StartFailed, "an earlier start is still being undone").Hint("try again"))
	}
	defer lock.Close()
	return background.StartWithLock(ws, lock, JobVerb, strconv.FormatInt(j.JobNo, 10))
}

func makeJobDir(ws workspace.Workspace, j job.Job) error {
	data, err := os.OpenRoot(ws.Path(workspace.Data))
	if err != nil {
		return err
	}
	defer data.Close()
	for _, dir := range []string{filepath.Dir(j.Dir()), j.Dir()} {
		made := data.Mkdir(dir, 0o755)
		if info, err := data.Lstat(dir); err != nil {
			return fault.From(cmp.Or(made, err), fault.BadWorkspace)
		} else if !info.IsDir() {
			return fault.New(fault.BadWorkspace, "data/%s must be a directory, and not a link to one", dir).Hint("remove it")
		}
	}
	_ = data.Remove(filepath.Join(j.Dir(), job.ProgressFile)) // left by an earlier job of the same name
	return nil
}

// wakeForJob starts a runner for a job's message. During a pause the message waits, and the end of the pause starts the turn.
func wakeForJob(ws workspace.Workspace, settings *config.Config) (err error) {
	if _, paused := settings.Paused(); !paused {
		_, err = Wake(ws, nil)
	}
	return err
}
