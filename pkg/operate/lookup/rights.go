package lookup

import (
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/record/workspace"
)

// KeepOnlyRecords takes from this process, for good, all but what it needs in order to read the record
// of one spore or, with no name, of any. It can then start no turn and no query.
func KeepOnlyRecords(cfg *config.Config, name string) error {
	if name != "" {
		rec, err := Record(cfg, name) // which makes the home's bell, if there is none
		if err != nil {
			return err
		}
		rec.Close()
		return rights.KeepOnly(rec.Workspace.Dir, workspace.HomeBell(cfg.Home))
	}
	paths, err := Directories(cfg)
	if err != nil {
		return err
	}
	return rights.KeepOnly(paths...)
}

// Directories are the directories that hold every workspace.
func Directories(cfg *config.Config) ([]string, error) {
	if err := os.MkdirAll(cfg.Home, 0o700); err != nil {
		return nil, err
	}
	spaces, err := All(cfg, false)
	if err != nil {
		return nil, err
	}
	home, err := filepath.EvalSymlinks(cfg.Home)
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
