package tool

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol/scheduledir"
)

// checkSchedule refuses content for schedules/ that a tick would not run. For a valid schedule, it says when that runs next.
func (b *Box) checkSchedule(path string, content []byte) (remark string, err error) {
	dir := filepath.Join(b.setup.Workspace, scheduledir.Name)
	if b.setup.Schedules.Count == 0 || !within(path, dir) {
		return "", nil
	}
	if filepath.Dir(path) != dir {
		return "", fault.New(fault.BadSchedule, "%s would not fire", b.shown(path)).Hint("a schedule lies directly in %s", b.shown(dir))
	}
	s, err := schedule.Terms(b.setup.Schedules).Admit(b.setup.Workspace, filepath.Base(path), b.shown(path), content, false)
	if err != nil {
		return "", fmt.Errorf("nothing was written: %w", err)
	}
	if next := s.Next(time.Now()); !next.IsZero() {
		remark = "; it next fires on " + next.Format("Monday 2006-01-02 15:04 -07:00")
	}
	return remark, nil
}
