// Package maintain edits and remakes spores, and clears away old one-off runs.
package maintain

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol/scheduledir"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

// Remake gives a spore an empty record and its sporangium's files, and returns the directory to which it moved the old ones.
// The definition, data, home, precursors and schedules stay. It works even if the record cannot be read.
func Remake(host *spore.Host, name string) (aside string, err error) {
	ws, lock, err := launch.LockIdle(host.Config, name)
	if err != nil {
		return "", err
	}
	defer lock.Release()
	if err := record.CheckCollected(ws); fault.Is(err, fault.Uncollected) {
		return "", err
	}
	staged, err := scaffold.Stage(filepath.Dir(ws.Dir))
	if err != nil {
		return "", err
	}
	defer func() { _ = sandbox.RemoveTree(staged.Dir) }()
	if err := stageNewFiles(host, ws, staged); err != nil {
		return "", err
	}
	if err := record.ReadSpent(ws.Home, []workspace.Workspace{ws}).Keep(); err != nil {
		return "", err
	}
	if aside, err = makeAside(ws.Dir); err != nil {
		return "", err
	}
	if err := swapIn(ws, staged, aside); err != nil {
		return "", fault.New(fault.Internal, "remaking %s: %w", ws.Name, err).Hint("what was set aside is in %s; run spore remake again", aside)
	}
	if ws.Shared() == ws {
		schedule.StartOver(ws)
	}
	return aside, errors.Join(ws.Prepare(), scaffold.PrepareRecord(ws))
}

// stageNewFiles writes the new files into staged. A conversation gets only a record, because its other files belong to its
// spore.
func stageNewFiles(host *spore.Host, ws, staged workspace.Workspace) error {
	if ws.Shared() != ws {
		return record.Create(staged)
	}
	settings, _ := ws.Settings()
	fresh, err := scaffold.BlueprintFor(host.Config, ws, settings.Sporangium)
	if err != nil {
		return err
	}
	return fresh.LayOutWithRecord(staged)
}

// makeAside makes the directory for the old files. It never reuses that of an earlier remake.
func makeAside(dir string) (string, error) {
	for n, suffix := 2, ""; ; n, suffix = n+1, "."+strconv.Itoa(n) {
		aside := dir + ".before-remake" + suffix
		if err := os.Mkdir(aside, 0o700); !errors.Is(err, fs.ErrExist) {
			return aside, err
		}
	}
}

// swapIn moves the old files aside, and the new ones into place. There is a state.sqlite throughout, so that after a crash
// the spore can be found and remade again.
func swapIn(ws, staged workspace.Workspace, aside string) error {
	if err := atomicfile.SyncTree(staged.Dir); err != nil {
		return err
	}
	if err := os.Link(ws.Path(workspace.State), filepath.Join(aside, workspace.State)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old, err := os.ReadDir(ws.Dir)
	if err != nil {
		return err
	}
	kept := []string{workspace.Definition, workspace.Data, workspace.Home, workspace.Precursors, scheduledir.Name,
		workspace.State, workspace.LockFile, workspace.DutyLocks, workspace.JobLocks, workspace.BellFile, workspace.LeadFile, workspace.ChoiceFile, workspace.Conversations}
	for _, entry := range old {
		name := entry.Name()
		if _, absent := os.Lstat(staged.Path(name)); !slices.Contains(kept, name) && (absent == nil || sporangium.Runtime(name)) {
			if err := atomicfile.Move(ws.Path(name), filepath.Join(aside, name), atomicfile.Overwrite); err != nil {
				return err
			}
		}
	}
	fresh, err := os.ReadDir(staged.Dir)
	if err != nil {
		return err
	}
	for _, entry := range fresh {
		if _, absent := os.Lstat(ws.Path(entry.Name())); absent != nil || entry.Name() == workspace.State {
			if err := atomicfile.Move(staged.Path(entry.Name()), ws.Path(entry.Name()), atomicfile.Overwrite); err != nil {
				return err
			}
		}
	}
	return atomicfile.Sync(aside, ws.Path(workspace.SettingFile), ws.Path(workspace.State), ws.Dir)
}
