package maintain

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// startupGrace is how long a one-off with no turn is assumed to be still starting.
const startupGrace = 10 * time.Minute

// RemoveOneOffs deletes the one-offs that have been idle for at least that long, and returns their names. It skips those
// that are running. It also skips each deferred batch whose results are not collected, and calls kept for it. Without yes,
// it refuses if there is anything to delete.
func RemoveOneOffs(host *spore.Host, idle time.Duration, yes bool, kept func(name string, why error)) (removed []string, err error) {
	all, err := workspace.ListOneOffs(host.Config.Home)
	var old []string
	for _, ws := range all {
		// Remove works by name, and would find a spore of the same name first.
		if found, _ := host.Workspace(ws.Name); found.Dir != ws.Dir || !idleFor(ws, idle) {
			continue
		}
		if why := record.CheckCollected(ws); fault.Is(why, fault.Uncollected) {
			kept(ws.Name, why)
		} else {
			old = append(old, ws.Name)
		}
	}
	if err == nil && len(old) > 0 && !yes {
		return nil, fault.New(fault.NeedsYes, "that is %s, each with its record and what it made", short.Plural(len(old), "one-off")).Hint("add --yes to remove them")
	}
	scaffold.SweepStaging(filepath.Join(host.Config.Home, workspace.OneOffs))
	const width = 8 // each removal waits for the disk, which can commit several at once
	failures := make([]error, len(old))
	parallel.Each(len(old), width, func(i int) { _, failures[i] = host.Remove(old[i], true) })
	for i, failure := range failures {
		if failure == nil {
			removed = append(removed, old[i])
		} else if !fault.Is(failure, fault.StillRunning) && !fault.Is(failure, fault.UnknownSpore) {
			err = cmp.Or(err, failure)
		}
	}
	return removed, err
}

func idleFor(ws workspace.Workspace, idle time.Duration) bool {
	summary, _ := record.Summarize(ws) // if the record is broken, the definition's age is used
	if _, held := ws.Holder(); held && (summary.Last.Open() || summary.Waiting > 0) {
		return false
	}
	if at := cmp.Or(summary.Last.EndedAt, summary.Last.StartedAt); !at.IsZero() {
		return time.Since(at) >= idle
	}
	info, err := os.Stat(ws.Path(workspace.Definition))
	return err == nil && time.Since(info.ModTime()) >= max(idle, startupGrace)
}
