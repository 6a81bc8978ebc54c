package spore

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// install has build fill a hidden directory, and then moves that to the name that build returns.
func (h *Host) install(build func(staged workspace.Workspace) (name string, err error)) (workspace.Workspace, error) {
	staged, err := stage(h.Config.Home)
	if err != nil {
		return workspace.Workspace{}, err
	}
	defer func() { _ = removeTree(staged.Dir) }()
	name, err := build(staged)
	if err == nil {
		err = syncAll(staged.Path(workspace.Definition), staged.Path(workspace.SettingFile), staged.Path(workspace.State), staged.Dir)
	}
	if err != nil {
		return workspace.Workspace{}, fault.From(err, fault.Internal)
	}
	dir := filepath.Join(h.Config.Home, name)
	// Unlike os.Rename, this takes the place of an empty directory, and of nothing else.
	switch err := unix.Rename(staged.Dir, dir); {
	case errors.Is(err, fs.ErrExist) || errors.Is(err, unix.ENOTDIR):
		return workspace.Workspace{}, fault.New(fault.Exists, "%s already exists", dir).Hint("choose another name, or move it away")
	case err != nil:
		return workspace.Workspace{}, textfile.OpenError(dir, err)
	}
	if err := syncAll(h.Config.Home); err != nil {
		return workspace.Workspace{}, err
	}
	ws, err := h.Workspace(name)
	if err != nil {
		return ws, err
	}
	return ws, announce(ws)
}

// stage makes a directory under parent that no listing shows.
func stage(parent string) (workspace.Workspace, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return workspace.Workspace{}, textfile.OpenError(parent, err).Hint("spore config set home DIR chooses another place")
	}
	if filepath.Base(parent) != workspace.OneOffs { // those pile up, so RemoveOneOffs sweeps for them
		sweepStaging(parent)
	}
	dir, err := os.MkdirTemp(parent, stagingPrefix)
	if err != nil {
		return workspace.Workspace{}, fault.From(err, fault.Denied)
	}
	return workspace.Workspace{Dir: dir}, nil
}

const stagingPrefix = ".staging-"

// sweepStaging removes what a killed verb left behind, once no living one can still be using it.
func sweepStaging(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 48*time.Hour {
			_ = removeTree(filepath.Join(parent, entry.Name()))
		}
	}
}

// syncAll waits for them all at once, so that one commit of the file system's journal can serve them.
func syncAll(paths ...string) error {
	failures := make([]error, len(paths))
	var syncs sync.WaitGroup
	for i, path := range paths {
		syncs.Go(func() {
			file, err := os.Open(path)
			if err == nil {
				err = errors.Join(file.Sync(), file.Close())
			}
			failures[i] = err
		})
	}
	syncs.Wait()
	return cmp.Or(failures...)
}
