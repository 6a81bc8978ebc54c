package spore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/sqlite"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// The refusals of a verb that would destroy something.
const (
	StillRunning fault.Type = "STILL_RUNNING"
	NeedsYes     fault.Type = "NEEDS_YES"
)

// Remove deletes a spore that is not running, and returns where it was. Without yes, it refuses one
// that has been spoken to or holds data. What the spore spent stays in the ledger.
func (h *Host) Remove(name string, yes bool) (workspace.Workspace, error) {
	ws, lock, err := h.seize(name)
	if err != nil {
		return ws, err
	}
	defer lock.Release()
	if !yes {
		if loss := h.wouldLose(ws); loss != "" {
			return ws, fault.New(NeedsYes, "%s has %s", ws.Name, loss).Hint("spore rm %s --yes removes it all, and spore backup keeps a copy", ws.Name)
		}
	}
	if ws.Lead().Dir == ws.Dir {
		changes.Forget(h.Config.StateDir, changes.Roots(ws, h.Config))
	} else {
		changes.Salvage(h.Config.StateDir, changes.Roots(ws, h.Config)) // nobody could, once it has gone
	}
	// Out of sight first, so that a removal cut short never leaves half a spore.
	trash, err := stage(filepath.Dir(ws.Dir))
	if err != nil {
		return ws, err
	}
	for _, path := range []string{ws.Path(workspace.BellFile), workspace.HomeBell(ws.Home)} {
		if followers, err := bell.Open(path); err == nil {
			defer followers.Close()
			defer followers.Ring() // they then find that it has gone
		}
	}
	if err := os.Rename(ws.Dir, trash.Path(ws.Name)); err != nil {
		_ = os.Remove(trash.Dir)
		return ws, fault.From(err, fault.Denied)
	}
	entry := filepath.Join(h.Config.Home, ws.Name)
	if _, notLink := os.Readlink(entry); notLink == nil {
		err = os.Remove(entry)
	}
	return ws, errors.Join(err, removeTree(trash.Dir))
}

// seize takes a spore's lock, so that no turn starts until it is released. It refuses a newer release's spore.
func (h *Host) seize(name string) (workspace.Workspace, *workspace.Lock, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return ws, nil, err
	}
	// Such a record is sound, and this release cannot tell what else belongs to it.
	if rec, err := record.Open(ws); err == nil {
		rec.Close()
	} else if fault.Is(err, sqlite.TooNew) {
		return ws, nil, err
	}
	awaitTidying(ws)
	lock, err := ws.TryLock()
	if err == nil && lock == nil {
		err = fault.New(StillRunning, "%s is running", ws.Name).Hint("wait for it, or run spore stop %s", ws.Name)
	}
	if err == nil && ws.RunsJobs() {
		lock.Release()
		return ws, nil, fault.New(StillRunning, "%s runs a job", ws.Name).Hint("wait for it, or run spore job stop %s", ws.Name)
	}
	return ws, lock, err
}

// wouldLose names what a spore has that its sporangium could not make again.
func (h *Host) wouldLose(ws workspace.Workspace) (loss string) {
	summary, err := record.Summarize(ws)
	switch {
	case err != nil:
		return "a record that cannot be read"
	case summary.Last.TurnNo > 0:
		return "turns: a conversation, its records and what it made"
	case summary.Waiting > 0:
		return "unread messages"
	}
	settings, _ := ws.Settings()
	template, unknown := sporangium.Open(h.Config.Dir, settings.Sporangium)
	_ = fs.WalkDir(os.DirFS(ws.Dir), workspace.Data, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (unknown != nil || !template.Has(name)) {
			loss = "files in data/"
			return fs.SkipAll
		}
		return nil
	})
	return loss
}

func removeTree(dir string) error { return sandbox.RemoveTree(dir) }
