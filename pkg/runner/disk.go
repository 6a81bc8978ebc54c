package runner

import (
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// The kernel has no event for a filling disk. At this pace, a fast one takes a quarter of the default floor.
const diskCheck = 200 * time.Millisecond

// withDiskFloor ends a run before it fills a disk. It watches from the first tool call on,
// since a command can write long after its call has returned.
func withDiskFloor(r *run) error {
	var watch sync.Once
	r.beforeCall = append(r.beforeCall, func(*call) error {
		watch.Do(func() {
			r.every(diskCheck, func() { r.fail(checkDisk(r.turn.config, r.writable()...), fault.DiskFull) })
		})
		return nil
	})
	return checkDisk(r.turn.config, r.dir)
}

func checkDisk(settings *config.Config, dirs ...string) error {
	for _, dir := range dirs {
		if free := workspace.FreeSpace(dir); free < settings.FreeFloor {
			return fault.New(fault.DiskFull, "the disk of %s has %d MB free, under the floor of %s", dir, free>>20, units.FormatSize(settings.FreeFloor)).
				Hint("free some space, or lower the floor with spore config set freeFloor SIZE")
		}
	}
	return nil
}
