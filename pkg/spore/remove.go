package spore

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// Remove deletes a spore that is not running, and returns where it was. Without yes, it refuses one
// that has been spoken to or holds data. What the spore spent stays in the ledger, and in Usage.
func (h *Host) Remove(name string, yes bool) (workspace.Workspace, error) {
	ws, lock, err := launch.LockIdle(h.Config, name)
	if err != nil {
		return ws, err
	}
	defer lock.Release()
	if !yes {
		if loss := scaffold.WouldLose(h.Config, ws); loss != "" {
			return ws, fault.New(fault.NeedsYes, "%s has %s", ws.Name, loss).Hint("spore rm %s --yes removes it all, and spore backup keeps a copy", ws.Name)
		}
	}
	if journals, _ := os.ReadDir(ws.Path(workspace.Journals)); len(journals) > 0 {
		// Or the commits that a killed sandbox made would pass for the user's own.
		if rec, err := h.changed(name); err == nil {
			rec.Close()
		}
	}
	spent := record.ReadSpent(ws)
	_ = spent.Keep() // on a full disk, it is tried again once the removal has made room
	// Out of sight first, so that a removal cut short never leaves half a spore.
	trash, err := scaffold.Stage(filepath.Dir(ws.Dir))
	if err != nil {
		return ws, err
	}
	for _, path := range []string{ws.Path(workspace.BellFile), workspace.HomeBell(ws.Home)} {
		if followers, err := bell.Open(path); err == nil {
			defer followers.Close()
			defer followers.Ring() // they then find that it has gone
		}
	}
	if err := atomicfile.Move(ws.Dir, trash.Path(ws.Name), atomicfile.Overwrite); err != nil {
		_ = os.Remove(trash.Dir)
		return ws, fault.From(err, fault.Denied)
	}
	entry := filepath.Join(h.Config.Home, ws.Name)
	if _, notLink := os.Readlink(entry); notLink == nil {
		err = os.Remove(entry)
	}
	return ws, errors.Join(err, sandbox.RemoveTree(trash.Dir), spent.Keep())
}
