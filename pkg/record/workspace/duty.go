package workspace

import (
	"os"

	"github.com/spore/spore/pkg/base/filelock"
)

// Duty is a task on a workspace that only one process at a time may do, whether or not a turn runs.
type Duty int64

// The duties. Each is a lock on its byte of DutyLocks, which no agent can open.
const (
	Ticking Duty = iota
	Delivering
	Releasing
	// Installing is the copying of plugins' files, which conversations share.
	Installing
)

// Take locks a duty, and returns a file to close when the duty is done. If wait is false and another process has the duty, the
// file is nil.
func (w Workspace) Take(duty Duty, wait bool) (*os.File, error) {
	lock := filelock.Byte(int64(duty))
	file, err := lock.Open(w.Path(DutyLocks), wait)
	if file == nil || !w.locked(BellFile, lock) {
		return file, err
	}
	// The first release locked the bell file, and one of its processes may still be running after an upgrade.
	old, err := lock.Open(w.Path(BellFile), wait)
	if old == nil {
		_ = file.Close()
		return nil, err
	}
	_ = old.Close()
	return file, nil
}
