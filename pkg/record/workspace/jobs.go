package workspace

import (
	"os"

	"github.com/spore/spore/pkg/base/filelock"
)

// bellJobs is where in the bell file the first release locked its jobs. Such a job may still be running after an upgrade.
const bellJobs = 1 << 20

// LockJob takes the lock that a job's runner holds for as long as it lives: the job's byte of JobLocks. If wait is false and
// another process has the lock, the file is nil.
func (w Workspace) LockJob(jobNo int64, wait bool) (*os.File, error) {
	if old := filelock.Byte(bellJobs + jobNo); w.locked(BellFile, old) {
		return old.Open(w.Path(BellFile), wait)
	}
	return filelock.Byte(jobNo).Open(w.Path(JobLocks), wait)
}

// RunsJob reports whether a job's runner lives.
func (w Workspace) RunsJob(jobNo int64) bool {
	return w.locked(JobLocks, filelock.Byte(jobNo)) || w.locked(BellFile, filelock.Byte(bellJobs+jobNo))
}

// RunsJobs reports whether any job's runner lives. It needs no record.
func (w Workspace) RunsJobs() bool {
	return w.locked(JobLocks, filelock.From(0)) || w.locked(BellFile, filelock.From(bellJobs))
}

func (w Workspace) locked(entry string, lock filelock.Lock) bool {
	return lock.Shared().BlockedAt(w.Path(entry))
}
