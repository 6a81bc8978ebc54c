package workspace

import (
	"os"

	"github.com/spore/spore/pkg/base/filelock"
)

// Duty is work on a workspace that one process at a time may do, whether or not a turn runs.
type Duty int64

// The duties. Each is a lock on its byte of DutyLocks, which no agent can open.
const (
	Ticking Duty = iota
	Delivering
	Releasing
)

// Take returns a file to close when the duty is done. Unless it waits, that is nil if another process has the duty.
func (w Workspace) Take(duty Duty, wait bool) (*os.File, error) {
	return filelock.Byte(int64(duty)).Open(w.Path(DutyLocks), wait)
}
