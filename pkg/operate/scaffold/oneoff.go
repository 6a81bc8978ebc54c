package scaffold

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/record/workspace"
)

// DefineOneOff makes a one-off, for a caller that has files to put in it or several messages to send. Its name is the
// prefix, the time and a random part.
func DefineOneOff(cfg *config.Config, prefix string, options Options) (workspace.Workspace, error) {
	ws, err := CreateOneOff(cfg, prefix, options)
	if err != nil {
		return ws, err
	}
	return ws, PrepareRecord(ws)
}

// CreateOneOff is DefineOneOff without the record, which the first message then makes.
func CreateOneOff(cfg *config.Config, prefix string, options Options) (workspace.Workspace, error) {
	name := prefix + time.Now().UTC().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:8])
	dir := filepath.Join(cfg.Home, workspace.OneOffs, name)
	err := create(cfg, dir, options)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return workspace.Workspace{Name: name, Dir: dir, Home: cfg.Home}, err
}
