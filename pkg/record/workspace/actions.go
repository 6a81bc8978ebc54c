package workspace

import (
	"os"

	"github.com/spore/spore/pkg/base/filelock"
)

// actionLocks is where in DutyLocks the proposals' bytes begin.
const actionLocks = 1 << 20

// LockAction takes the lock that is held from a proposal's approval to its end. The file is nil if another process has the
// lock.
func (w Workspace) LockAction(proposalNo int64, wait bool) (*os.File, error) {
	return filelock.Byte(actionLocks+proposalNo).Open(w.Path(DutyLocks), wait)
}

// RunsAction reports whether a process holds that lock.
func (w Workspace) RunsAction(proposalNo int64) bool {
	return w.locked(DutyLocks, filelock.Byte(actionLocks+proposalNo))
}
