package spore

import (
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/record/workspace"
)

// KeepOnlyRecords takes from this process, for good, all but what it needs in order to read the record
// of one spore or, with no name, of any. It can then start no turn and no query.
func (h *Host) KeepOnlyRecords(name string) error {
	if name != "" {
		rec, err := h.record(name) // which makes the home's bell, if there is none
		if err != nil {
			return err
		}
		rec.Close()
		return rights.KeepOnly(rec.Workspace.Dir, workspace.HomeBell(h.Config.Home))
	}
	paths, err := h.workspacePaths()
	if err != nil {
		return err
	}
	return rights.KeepOnly(paths...)
}

// workspacePaths are the directories that hold every workspace.
func (h *Host) workspacePaths() ([]string, error) {
	if err := os.MkdirAll(h.Config.Home, 0o700); err != nil {
		return nil, err
	}
	spaces, err := h.workspaces(false)
	if err != nil {
		return nil, err
	}
	home, err := filepath.EvalSymlinks(h.Config.Home)
	if err != nil {
		return nil, err
	}
	paths := []string{home}
	for _, ws := range spaces {
		if filepath.Dir(ws.Dir) != home {
			paths = append(paths, ws.Dir) // linked in from elsewhere
		}
	}
	return paths, nil
}
