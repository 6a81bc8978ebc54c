package runner

import (
	"time"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// diskCheck is how often free space is checked, since the kernel has no event for a filling disk. In that time, a fast disk writes
// about a quarter of the default freeFloor.
const diskCheck = 200 * time.Millisecond

// watchDisk ends a run before it fills a disk. It goes on between calls, since a command can write long after its call has returned.
func (r *run) watchDisk() {
	r.every(diskCheck, func() { r.fail(checkDisk(r.turn.config, r.writable()...), fault.DiskFull) })
}

func checkDisk(settings *config.Config, dirs ...string) error {
	for _, dir := range dirs {
		if free := workspace.FreeSpace(dir); free < settings.FreeFloor {
			return fault.New(fault.DiskFull, "the disk of %s has %d MB free, below the minimum of %s", dir, free>>20, units.FormatSize(settings.FreeFloor)).
				Hint("free some space, or lower the minimum with spore config set freeFloor SIZE")
		}
	}
	return nil
}
