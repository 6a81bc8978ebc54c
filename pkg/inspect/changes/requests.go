package changes

import (
	"context"
	"path/filepath"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/keeper"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Salvage records, in this process, the changes of a spore's sandboxes whose runners died.
func Salvage(rec *record.Record, stateDir string) error {
	return rec.SalvageJournals(func(dead record.Abandoned) (change.Found, error) {
		return keeper.Salvage(rec.Workspace, stateDir, dead.Name, dead.Folded, dead.Pen)
	})
}

// RejectNeeds returns the rights that ServeReject needs: the lent directories and the spore's own workspace.
func RejectNeeds(dirs inspection.Writable) (rights.Kept, error) {
	return rights.Kept{
		Trees: append(dirs.Roots, dirs.Workspace.Dir), Read: project.UsersGitFiles(), Paths: []string{workspace.HomeBell(dirs.Workspace.Home)},
	}, nil
}

// ServeReject undoes a spore's pending changes.
func ServeReject(_ context.Context, dirs inspection.Writable) (none inspection.None, _ error) {
	rec, err := record.Open(workspace.Workspace(dirs.Workspace))
	if err != nil {
		return none, err
	}
	defer rec.Close()
	if _, err = Settle(rec, Reject, Options{}); fault.Is(err, fault.NothingToDo) {
		return none, nil
	}
	return none, err
}

// SweepNeeds returns the rights that ServeSweep needs: only the store.
func SweepNeeds(kept inspection.Kept) (rights.Kept, error) {
	return rights.Kept{Trees: []string{filepath.Join(kept.Workspace.Dir, workspace.Changes)}}, nil
}

// ServeSweep deletes the saved copies that no recorded change needs.
func ServeSweep(_ context.Context, kept inspection.Kept) (none inspection.None, _ error) {
	store := StoreOf(workspace.Workspace(kept.Workspace))
	for _, name := range kept.Expired {
		store.Delete(name)
	}
	if kept.Needed != nil {
		store.Sweep(kept.Needed)
	}
	return none, nil
}
