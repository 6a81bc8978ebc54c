package workspace

import (
	"github.com/spore/spore/pkg/base/filelock"
)

const firstJobDuty Duty = 1 << 20

// JobDuty is held by a job's runner for as long as that lives.
func JobDuty(jobNo int64) Duty { return firstJobDuty + Duty(jobNo) }

// RunsJob reports whether a job's runner lives.
func (w Workspace) RunsJob(jobNo int64) bool { return w.onDuty(filelock.Byte(int64(JobDuty(jobNo)))) }

// RunsJobs reports whether any job's runner lives. It needs no record.
func (w Workspace) RunsJobs() bool { return w.onDuty(filelock.From(int64(firstJobDuty))) }

func (w Workspace) onDuty(duties filelock.Lock) bool {
	return duties.Shared().BlockedAt(w.Path(BellFile))
}
