package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// Install calls build to fill a hidden directory, and then moves the directory to the name that build returns.
func Install(cfg *config.Config, build func(staged workspace.Workspace) (name string, err error)) (workspace.Workspace, error) {
	staged, err := Stage(cfg.Home)
	if err != nil {
		return workspace.Workspace{}, err
	}
	defer func() { _ = sandbox.RemoveTree(staged.Dir) }()
	name, err := build(staged)
	if err != nil {
		return workspace.Workspace{}, fault.From(err, fault.Internal)
	}
	return Place(cfg, staged, cfg.Home, name)
}

// Place moves a finished workspace to its name under parent, which is the home or the directory of one-offs.
func Place(cfg *config.Config, staged workspace.Workspace, parent, name string) (workspace.Workspace, error) {
	err := errors.Join(os.MkdirAll(parent, 0o700), atomicfile.SyncTree(staged.Dir))
	if err != nil {
		return workspace.Workspace{}, fault.From(err, fault.Internal)
	}
	dir := filepath.Join(parent, name)
	switch err := atomicfile.Move(staged.Dir, dir, atomicfile.Overwrite); {
	case errors.Is(err, fs.ErrExist) || errors.Is(err, unix.ENOTDIR):
		return workspace.Workspace{}, fault.New(fault.Exists, "%s already exists", dir).Hint("choose another name, or move it away")
	case err != nil:
		return workspace.Workspace{}, textfile.OpenError(dir, err)
	}
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return ws, err
	}
	return ws, PrepareRecord(ws)
}

// Stage makes a temporary directory under parent, which listings of spores skip.
func Stage(parent string) (workspace.Workspace, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return workspace.Workspace{}, textfile.OpenError(parent, err).Hint("spore config set home DIR chooses another place")
	}
	if filepath.Base(parent) != workspace.OneOffs { // that directory can be very large, so RemoveOneOffs sweeps it instead
		SweepStaging(parent)
	}
	dir, err := os.MkdirTemp(parent, StagingPrefix)
	if err != nil {
		return workspace.Workspace{}, fault.From(err, fault.Denied)
	}
	return workspace.Workspace{Dir: dir}, nil
}

// StagingPrefix begins the name of each directory that Stage makes.
const StagingPrefix = ".staging-"

// SweepStaging removes the staging directories that killed commands left, once they are too old to be in use.
func SweepStaging(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), StagingPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 48*time.Hour {
			_ = sandbox.RemoveTree(filepath.Join(parent, entry.Name()))
		}
	}
}
