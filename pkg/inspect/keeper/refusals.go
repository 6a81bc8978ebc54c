package keeper

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/inspect/planting"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
)

// maxRefusals is the most refusals that one fold reports.
const maxRefusals = 100

// undoAfterRefusal repairs the effects of refusing a file that its writer believes to be in place. Whatever was removed to make room
// for the file is restored. If the writer was git, its index and HEAD now assume the file, so all of these changes are undone.
func (k *Keeper) undoAfterRefusal(found *change.Found, refusals []journal.Entry) {
	var undone []change.Change
	for _, refusal := range refusals {
		if refusal.Kind == journal.WithheldFromGit && !k.inNewRepository(refusal, found.Changes) {
			undone, found.TakenBack = found.Changes, true
			break
		}
		at := slices.IndexFunc(found.Changes, func(c change.Change) bool {
			return c.Kind == change.Deleted && c.Dir == k.roots[refusal.Tree] && c.Path == refusal.Path
		})
		if refusal.Kind == journal.Withheld && at >= 0 && !slices.Contains(undone, found.Changes[at]) {
			undone = append(undone, found.Changes[at])
		}
	}
	if len(undone) == 0 {
		return
	}
	var done []change.Change
	var left []snapshot.Left
	plan, err := snapshot.Prepare(k.store, change.Reverse(undone), false)
	if err == nil {
		plan.Doubt(planting.Find(k.store, plan.Steps(), plan.Merged, true), planting.Why)
		done, left, err = plan.CarryOut()
	}
	if found.TakenBack && (err != nil || len(left) > 0) {
		found.TakenBack, found.HalfDone = false, true
	}
	// A command in the background may have made a repository around one of them meanwhile.
	if planted := planting.Find(k.store, done, nil, true); len(planted) > 0 {
		again, _, _ := snapshot.Apply(k.store, change.Reverse(planted), false)
		done = append(done, again...)
	}
	found.Changes = change.Net(slices.Concat(found.Changes, done))
}

// inNewRepository reports whether a file is part of a clone that these changes made, which holds no work of the user's.
func (k *Keeper) inNewRepository(file journal.Entry, changes []change.Change) bool {
	gitDir, _ := project.Repository(k.roots[file.Tree], file.Path)
	return slices.ContainsFunc(changes, func(c change.Change) bool { return c.Kind == change.Added && c.Abs() == gitDir })
}

// quarantine gives each copy a different name, so that the machine does not run it from the quarantine either.
func (k *Keeper) quarantine(found *change.Found, refusals []journal.Entry, quarantineDir string) {
	seen := map[where]bool{}
	for _, refusal := range slices.Backward(refusals) {
		at, root := where{refusal.Tree, refusal.Path}, k.roots[refusal.Tree]
		if seen[at] || len(seen) == maxRefusals {
			continue
		}
		seen[at] = true
		refused := change.Refused{Dir: root, Path: refusal.Path, Why: refusal.Text}
		if content, err := k.store.Content(refusal.State); err == nil && refusal.State.Sum != "" {
			to := filepath.Join(quarantineDir, filepath.Base(root), refusal.Path+".quarantined")
			if os.MkdirAll(filepath.Dir(to), 0o755) == nil && os.WriteFile(to, content, 0o644) == nil {
				refused.To = to
			}
		}
		found.Refused = append(found.Refused, refused)
	}
	slices.Reverse(found.Refused)
}
