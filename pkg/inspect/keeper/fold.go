package keeper

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/inspect/repository"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record/workspace"
)

// maxSaved is the size of the largest file whose new content is saved. The old content has no such limit.
const maxSaved = 16 << 20

// Fold turns the journal's entries into changes. It starts where the last call stopped, and reads up to an offset or to
// journal.End. Refused files are put in the directory pen, which is the quarantine.
func (k *Keeper) Fold(upTo int64, quarantineDir string) (change.Found, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	b := k.read(k.file, upTo, k.roots)
	if upTo == journal.End {
		k.finish(b, false)
	} else if k.offset != upTo {
		return change.Found{}, journal.ErrDamaged
	}
	found, err := k.conclude(b, quarantineDir)
	for _, c := range found.Changes {
		for _, blob := range []string{c.Before.Blob, c.After.Blob} {
			if blob != "" {
				k.blobs[blob] = true
			}
		}
	}
	for blob, needed := range k.blobs {
		if upTo == journal.End && !needed {
			k.store.Delete(blob)
		}
	}
	return found, err
}

// Salvage is Fold for the journal of a runner that died. The record already has everything before the offset folded.
func Salvage(ws workspace.Workspace, stateDir, name string, folded int64, quarantineDir string) (change.Found, error) {
	k, err := Open(ws, stateDir, name)
	if err != nil {
		return change.Found{}, err
	}
	defer k.file.Close()
	k.read(k.file, folded, k.roots)
	b := k.read(k.file, journal.End, k.roots)
	k.finish(b, true)
	return k.conclude(b, quarantineDir)
}

func (k *Keeper) conclude(b *batch, quarantineDir string) (found change.Found, err error) {
	if found.Changes, err = k.changesOf(b); err != nil {
		return found, err
	}
	if len(b.refusals) > 0 {
		k.undoAfterRefusal(&found, b.refusals)
		k.quarantine(&found, b.refusals, quarantineDir)
	}
	return found, k.noteMade(found.Changes)
}

// changesOf turns rows into changes, and links each side to its saved copy where there is one.
func (k *Keeper) changesOf(b *batch) (changes []change.Change, err error) {
	rows := slices.DeleteFunc(b.rows, (*row).isEmpty)
	replaced, content := map[where]bool{}, map[change.Version]change.State{}
	for _, r := range rows {
		if before := r.before.State; before.IsFile() && before.Kept() {
			replaced[r.where], content[before.Version()] = true, before
		}
	}
	for _, r := range k.saveNewContent(b, rows, replaced) {
		after := &r.after.State
		if k.remember(r.where, r.after); !content[after.Version()].Kept() || !content[after.Version()].Exists() {
			content[after.Version()] = *after
		}
	}
	for _, r := range rows {
		// A file that was only moved, or given another mode, has no copy under its old name.
		if before := &r.before.State; r.before.Kind == journal.Found && before.IsFile() && !before.Kept() {
			before.Sum, before.Blob = content[before.Version()].Sum, content[before.Version()].Blob
		}
		r.before.State.Guarded = slices.ContainsFunc(k.earlierVersions[r.where], func(s change.State) bool { return s.Blob == r.before.State.Blob })
		for _, side := range []*journal.Entry{&r.before, &r.after} {
			if state := &side.State; state.IsLink() && state.Sum == "" {
				if state.Sum, state.Size, err = k.store.Add(strings.NewReader(side.Text)); err != nil {
					return nil, err
				}
			}
		}
		changes = append(changes, change.Change{Dir: k.roots[r.tree], Path: r.path, Doubt: r.doubt}.Between(r.before.State, r.after.State))
	}
	for i := range changes {
		// Both checksums are needed to drop the change of a file that was written back as it was.
		if c := &changes[i]; c.Before.Blob != "" && c.Before.Sum == "" && c.Before.Size <= maxSaved && k.last[rows[i].where].State.Sum != "" {
			c.Before.Sum = k.store.Sum(c.Before)
		}
	}
	changes = change.Net(changes)
	return changes, k.syncTargets(changes)
}

// saveNewContent copies what the rows have left in their files, where that is worth keeping. It returns those rows.
func (k *Keeper) saveNewContent(b *batch, rows []*row, replaced map[where]bool) (chosen []*row) {
	clear(k.ignores)
	for _, r := range rows {
		after, path := r.after.State, filepath.Join(k.roots[r.tree], r.path)
		if after.IsFile() && !after.Kept() && after.Size <= mostSaved(path) && b.latest[r.where] == r &&
			(replaced[r.where] || !isGitObject(path) && !k.ignored(r.tree, r.path)) {
			chosen = append(chosen, r)
		}
	}
	// A directory that its owner has closed is open only while one goroutine is in it, so a second pass makes up for the others.
	for _, width := range []int{parallel.Width(), 1} {
		parallel.Each(len(chosen), width, func(i int) {
			if r := chosen[i]; !r.after.State.Kept() {
				r.after.State = k.save(r.where, r.after.State)
			}
		})
	}
	return chosen
}

// syncTargets makes the targets of destroyed links durable. Until now, only the journal has had them.
func (k *Keeper) syncTargets(changes []change.Change) error {
	paths := map[string]bool{}
	for _, c := range changes {
		if c.Before.IsLink() {
			paths[filepath.Join(string(k.store), c.Before.Sum)], paths[string(k.store)] = true, true
		}
	}
	const atOnce = 128 // each takes a thread
	for some := range slices.Chunk(slices.Collect(maps.Keys(paths)), atOnce) {
		if err := atomicfile.Sync(some...); err != nil {
			return err
		}
	}
	return nil
}

// mostSaved makes room for git's index, without which undo could not tell what the user has staged since.
func mostSaved(path string) int64 {
	if filepath.Base(path) == "index" && strings.Contains(path, ".git/") {
		return repository.MaxIndex
	}
	return maxSaved
}

func isGitObject(path string) bool {
	_, inGit, found := strings.Cut(path, ".git/")
	return found && strings.Contains("/"+inGit, "/objects/")
}
