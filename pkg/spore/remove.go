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

// Remove deletes a conversation, or a spore with all its conversations, and returns the workspace that it deleted. What the
// spore spent stays in the ledger, and in Usage.
//
// Remove refuses while a turn runs there, or while a deferred batch is not collected. Unless yes is true, it also refuses a
// workspace that has had a message or contains data.
func (h *Host) Remove(name string, yes bool) (workspace.Workspace, error) {
	return h.remove(name, func(ws workspace.Workspace) error {
		if yes {
			return nil
		}
		if loss := scaffold.WouldLose(h.Config, ws); loss != "" {
			return fault.New(fault.NeedsYes, "%s has %s", ws.Name, loss).Hint("spore rm %s --yes removes it all, and spore backup keeps a copy", ws.Name)
		}
		return nil
	})
}

// remove first stops new turns from starting in the workspace and its conversations. It then deletes the workspace if allow
// returns nil.
func (h *Host) remove(name string, allow func(workspace.Workspace) error) (workspace.Workspace, error) {
	ws, lock, err := launch.LockIdle(h.Config, name)
	if err != nil {
		return ws, err
	}
	defer lock.Release()
	if err := record.CheckCollected(ws); err != nil {
		return ws, err
	}
	nested, err := ws.Nested()
	if err != nil {
		return ws, err
	}
	for _, conversation := range nested {
		_, lock, err := launch.LockIdle(h.Config, conversation.Name)
		if err != nil {
			return ws, err
		}
		defer lock.Release()
	}
	if err := allow(ws); err != nil {
		return ws, err
	}
	all, bells := append([]workspace.Workspace{ws}, nested...), []string{workspace.HomeBell(ws.Home)}
	for _, each := range all {
		bells = append(bells, each.Path(workspace.BellFile))
		// Record them first. Otherwise the commits of a killed sandbox would look like the user's own.
		if journals, _ := os.ReadDir(each.Path(workspace.Journals)); len(journals) > 0 {
			if rec, err := h.openWithChanges(each.Name); err == nil {
				rec.Close()
			}
		}
	}
	spent := record.ReadSpent(ws.Home, all)
	_ = spent.Keep() // on a full disk, it is tried again once the removal has made room
	// Move the workspace away first, so that an interrupted removal never leaves half a spore.
	trash, err := scaffold.Stage(filepath.Dir(ws.Dir))
	if err != nil {
		return ws, err
	}
	for _, path := range bells {
		if followers, err := bell.Open(path); err == nil {
			defer followers.Close()
			defer followers.Ring() // readers then find that the workspace is gone
		}
	}
	if err := atomicfile.Move(ws.Dir, trash.Path(ws.Name), atomicfile.Overwrite); err != nil {
		_ = os.Remove(trash.Dir)
		return ws, fault.From(err, fault.Denied)
	}
	if home, gone := os.OpenRoot(ws.Path(workspace.Home)); gone == nil { // the home still exists only if a conversation was removed
		_ = home.RemoveAll(ws.GuestState()) // or a new conversation of the same name would resume from it
		_ = home.Close()
	}
	entry := filepath.Join(h.Config.Home, ws.Name)
	if _, notLink := os.Readlink(entry); notLink == nil {
		err = os.Remove(entry)
	}
	return ws, errors.Join(err, sandbox.RemoveTree(trash.Dir), spent.Keep())
}
