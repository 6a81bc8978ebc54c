package changes

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// SalvageNeeds are the directories, and the workspace and git directories of each call that is open in them.
func SalvageNeeds(dirs inspection.Writable) (rights.Kept, error) {
	kept := rights.Kept{Read: project.UsersGitFiles()}
	for _, root := range dirs.Roots {
		cache := cacheDir(dirs.StateDir, root)
		kept.Trees = append(kept.Trees, root, cache)
		for _, path := range notes(cache) {
			var call opened
			if text, _ := os.ReadFile(path); json.Unmarshal(text, &call) != nil {
				continue
			}
			keepRecord(&kept, call.Workspace)
			for _, dir := range call.Guarded {
				kept.Trees = append(kept.Trees, dir.Root)
			}
		}
	}
	return kept, nil
}

// keepRecord adds what it takes to write a spore's record and its store.
func keepRecord(kept *rights.Kept, ws workspace.Workspace) {
	kept.Trees, kept.Paths = append(kept.Trees, ws.Dir), append(kept.Paths, workspace.HomeBell(ws.Home))
}

// ServeSalvage is Salvage, but reports a failure.
func ServeSalvage(_ context.Context, dirs inspection.Writable) (none inspection.None, err error) {
	for _, root := range dirs.Roots {
		if err := whenFree(dirs.StateDir, root, func(string) {}); err != nil {
			return none, err
		}
	}
	return none, nil
}

// RejectNeeds are the directories, and the spore's own workspace.
func RejectNeeds(dirs inspection.Writable) (rights.Kept, error) {
	kept := rights.Kept{Trees: dirs.Roots, Read: project.UsersGitFiles()}
	keepRecord(&kept, workspace.Workspace(dirs.Workspace))
	return kept, nil
}

// ServeReject takes back a spore's pending changes.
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

// SweepNeeds is the store.
func SweepNeeds(kept inspection.Kept) (rights.Kept, error) {
	return rights.Kept{Trees: []string{filepath.Join(kept.Workspace.Dir, workspace.Changes)}}, nil
}

// ServeSweep deletes the content that no change on record needs.
func ServeSweep(_ context.Context, kept inspection.Kept) (none inspection.None, _ error) {
	StoreOf(workspace.Workspace(kept.Workspace)).Sweep(kept.Sums)
	return none, nil
}
