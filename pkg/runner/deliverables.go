package runner

import (
	"io/fs"
	"path"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/workspace"
)

const maxListedFiles = 50

// deliverables are the files that the run hands to the user.
func (r *run) deliverables() event.Deliverables {
	return r.changedFiles(path.Join(workspace.Data, "out"))
}

// changedFiles lists the regular files beneath a directory that changed during the run.
// It goes by the inode's change time, which a command cannot set.
func (r *run) changedFiles(dir string) (changed event.Deliverables) {
	if r.calls.last == 0 {
		return changed
	}
	root, err := r.openRoot()
	if err != nil {
		return changed
	}
	defer root.Close()
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		return changed
	}
	_ = fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // a directory that cannot be read is passed over
		}
		info, err := entry.Info()
		switch {
		case err != nil || time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()).Before(r.budget.started):
		case len(changed.Files) == maxListedFiles:
			changed.More++
		default:
			changed.Files = append(changed.Files, event.File{Path: name, Bytes: info.Size()})
		}
		return nil
	})
	return changed
}
