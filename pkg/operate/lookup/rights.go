package lookup

import (
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/workspace"
)

// KeepOnlyRecords permanently confines this process to reading records: that of one spore or, with no name, all of them. The
// process can then change no file, and start no turn and no query.
func KeepOnlyRecords(cfg *config.Config, name string) error {
	if name != "" {
		rec, err := Record(cfg, name) // this also makes the home's bell file, if there is none
		if err != nil {
			return err
		}
		rec.Close()
		return rights.Keep(rights.Kept{Databases: []string{rec.Workspace.Dir}, Read: []string{workspace.HomeBell(cfg.Home)}})
	}
	paths, err := Directories(cfg)
	if err != nil {
		return err
	}
	return rights.Keep(rights.Kept{Databases: paths})
}

// Directories returns the directories that contain every workspace. It first makes the changes that a read-only process
// could not make, such as migrations.
func Directories(cfg *config.Config) ([]string, error) {
	if err := os.MkdirAll(cfg.Home, 0o700); err != nil {
		return nil, err
	}
	homeBell, err := bell.Open(workspace.HomeBell(cfg.Home))
	if err != nil {
		return nil, err
	}
	homeBell.Close()
	spaces, err := All(cfg, true)
	if err != nil {
		return nil, err
	}
	home, err := filepath.EvalSymlinks(cfg.Home)
	if err != nil {
		return nil, err
	}
	paths := []string{home}
	for _, ws := range spaces {
		_, _ = record.Summarize(ws) // this migrates an older record; a later read reports a broken one
		if filepath.Dir(ws.Dir) != home && ws.Shared() == ws && !ws.IsOneOff() {
			paths = append(paths, ws.Dir) // linked in from elsewhere
		}
	}
	return paths, nil
}
