package spore

import (
	"context"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
)

// Types of the record of changes.
type (
	// Change is the difference at one path in a directory that the agent can write.
	Change = change.Change
	// Settled is what an undo, redo, accept or reject did, and what it left alone.
	Settled = changes.Settled
	// UndoOptions pick the turn, and say whether to include changes that may be the user's own.
	UndoOptions = changes.Options
)

// ChangeQuery picks changes. The zero query picks all pending turns. If none is pending, it picks the turn that Undo would
// undo.
type ChangeQuery struct {
	Turn int64
	// Call picks one tool call of the turn, by its number. If Turn is zero, the latest turn is meant.
	Call int
	// Pending picks only pending changes.
	Pending bool
	// All lists each path in git directories and ignored folders, in place of their summaries.
	All bool
}

// openWithChanges opens a spore's record. It first records any changes that a dead runner left unrecorded.
func (h *Host) openWithChanges(name string) (*record.Record, error) {
	rec, err := h.record(name)
	if err != nil {
		return nil, err
	}
	if err := changes.Salvage(rec, h.Config.StateDir); err != nil {
		rec.Close()
		return nil, err
	}
	return rec, nil
}

// Changes returns the net change at each path, sorted by path. A change that is IsDir has no content. A change with a Summary
// represents everything that happened in a git directory or an ignored folder.
func (h *Host) Changes(name string, query ChangeQuery) (net []Change, err error) {
	rec, err := h.openWithChanges(name)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	store := changes.StoreOf(rec.Workspace)
	err = rec.Read(func(tx record.Tx) {
		turns := []int64{query.Turn}
		switch last := tx.LastTurn().TurnNo; {
		case query.Turn < 0 || query.Turn > last:
			tx.Fail(fault.New(fault.NotFound, "%s has no turn %d", rec.Workspace.Name, query.Turn).Hint("its latest turn is %d", last))
		case query.Pending:
			turns = changes.Pick(tx, store, changes.Accept, query.Turn)
		case query.Turn != 0:
		case query.Call != 0:
			turns = []int64{last}
		default:
			if turns = changes.Pick(tx, store, changes.Accept, 0); turns == nil {
				turns = changes.Pick(tx, store, changes.Undo, 0)
			}
		}
		net = change.Net(tx.Changes(turns, query.Call))
	})
	if err != nil || query.All {
		return net, err
	}
	return changes.Review(store, net), nil
}

// ChangeContent returns a file's bytes, or a link's target, before and after a change. Either is nil if the file did not exist,
// no copy was saved, or the file is over 16MB.
func (h *Host) ChangeContent(name string, c Change) (before, after []byte, err error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return nil, nil, err
	}
	store := changes.StoreOf(ws)
	side := func(state change.State) []byte {
		content, found := store.Side(c, state, snapshot.MaxText)
		if !found && state.Size <= snapshot.MaxText && err == nil {
			_, err = store.Content(state)
		}
		return content
	}
	before, after = side(c.Before), side(c.After)
	return before, after, err
}

// Diff returns a change as a unified diff with git's headers. The file's bytes are not escaped.
func (h *Host) Diff(name string, change Change) (string, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return "", err
	}
	return changes.StoreOf(ws).Diff(change)
}

// Undo reverts the latest turn whose changes are still in place. If a text file has been edited since, Undo merges. Anything
// that it cannot revert is left alone and listed in the result.
func (h *Host) Undo(ctx context.Context, name string, options UndoOptions) (Settled, error) {
	return h.settle(ctx, name, changes.Undo, options)
}

// Redo applies again the changes that were last undone or rejected.
func (h *Host) Redo(ctx context.Context, name string, options UndoOptions) (Settled, error) {
	return h.settle(ctx, name, changes.Redo, options)
}

// Accept keeps all pending changes.
func (h *Host) Accept(name string) (Settled, error) {
	return h.settle(context.Background(), name, changes.Accept, UndoOptions{})
}

// Reject reverts all pending changes, in the same way as Undo.
func (h *Host) Reject(ctx context.Context, name string, options UndoOptions) (Settled, error) {
	return h.settle(ctx, name, changes.Reject, options)
}

func (h *Host) settle(ctx context.Context, name string, action changes.Action, options UndoOptions) (Settled, error) {
	rec, err := h.openWithChanges(name)
	if err != nil {
		return Settled{}, err
	}
	defer rec.Close()
	ws := rec.Workspace
	launch.AwaitRunnerExit(ws) // the runner may be pruning the changes
	if _, held := ws.Holder(); held && !launch.BetweenTurns(ws) {
		return Settled{}, fault.New(fault.StillRunning, "%s is running", ws.Name).Hint("wait for it, or run spore stop %s", ws.Name)
	}
	var jobs int
	if err := rec.Read(func(tx record.Tx) { jobs = len(tx.OpenJobs()) }); err != nil {
		return Settled{}, err
	}
	// A job's changes are recorded only when it ends. Until then, an earlier turn would be mistaken for the latest.
	if jobs > 0 && action != changes.Accept && ws.HasOpenJournal() {
		return Settled{}, fault.New(fault.StillRunning, "a job of %s is changing the project", ws.Name).Hint("wait for it, or run spore job stop %s", ws.Name)
	}
	if err := ctx.Err(); err != nil {
		return Settled{}, err
	}
	return changes.Settle(rec, action, options)
}
