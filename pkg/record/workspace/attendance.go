package workspace

import (
	"context"

	"github.com/spore/spore/pkg/base/filelock"
)

// attendanceFile has a shared lock from each terminal where a person can answer a turn's questions. The kernel drops a lock
// when its holder dies, so no turn waits for someone who has gone.
const attendanceFile = "attended.lock"

// Attend says that a person is there to answer, until leave is called. If it cannot, turns stay unattended.
func (w Workspace) Attend() (leave func()) {
	file, _ := filelock.Byte(0).Shared().Open(w.Path(attendanceFile), true)
	return func() { _ = file.Close() }
}

// Attended reports whether a person is there to answer.
func (w Workspace) Attended() bool { return filelock.Byte(0).BlockedAt(w.Path(attendanceFile)) }

// WhileAttended returns a context that ends with ctx, or when the last person has left.
func (w Workspace) WhileAttended(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		file, _ := filelock.Byte(0).Open(w.Path(attendanceFile), true)
		_ = file.Close()
	}()
	return ctx
}
