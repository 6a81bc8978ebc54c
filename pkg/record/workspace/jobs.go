package workspace

import (
	"os"

	"golang.org/x/sys/unix"
)

const firstJobDuty Duty = 1 << 20

// JobDuty is held by a job's runner for as long as that lives.
func JobDuty(jobNo int64) Duty { return firstJobDuty + Duty(jobNo) }

// RunsJob reports whether a job's runner lives.
func (w Workspace) RunsJob(jobNo int64) bool { return w.onDuty(JobDuty(jobNo), 1) }

// RunsJobs reports whether any job's runner lives. It needs no record.
func (w Workspace) RunsJobs() bool { return w.onDuty(firstJobDuty, 0) }

// onDuty takes no lock. A count of zero means all the duties from the first on.
func (w Workspace) onDuty(first Duty, count int64) bool {
	file, err := os.OpenFile(w.Path(BellFile), os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	probe := unix.Flock_t{Type: unix.F_RDLCK, Start: int64(first), Len: count}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &probe) == nil && probe.Type != unix.F_UNLCK
}
