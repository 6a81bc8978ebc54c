package keeper

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/repository"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record/workspace"
)

func (k *Keeper) made(root string) repository.Made {
	return repository.Made(filepath.Join(workspace.ProjectState(k.stateDir, root), "made"))
}

// noteMade records that a sandbox wrote the git objects among these changes.
func (k *Keeper) noteMade(changes []change.Change) error {
	for _, root := range k.roots {
		inTree := slices.DeleteFunc(slices.Clone(changes), func(c change.Change) bool { return c.Dir != root })
		if len(inTree) > 0 && len(workspace.OpenJournals(k.stateDir, []string{root})) == 1 {
			if err := k.made(root).NoteRemoved(k.store, inTree); err != nil {
				return err
			}
		}
		if err := k.made(root).Note(k.withoutClones(root, inTree)); err != nil {
			return err
		}
	}
	return nil
}

// withoutClones drops the new files that duplicate an object of the project's own repository, as the files of a local clone do.
// Such an object is the user's, or has been noted already. The exception is an object that a sandbox which is still running put
// there.
func (k *Keeper) withoutClones(root string, changes []change.Change) []change.Change {
	originalOf := func(c change.Change) string {
		if gitDir, rest, isObject := strings.Cut(c.Path, "/objects/"); isObject && gitDir != ".git" && c.Kind == change.Added {
			return ".git/objects/" + rest
		}
		return ""
	}
	if !slices.ContainsFunc(changes, func(c change.Change) bool { return originalOf(c) != "" }) {
		return changes
	}
	journals, all := k.openJournals() // open them first, since a journal is removed when its sandbox ends
	repeated := map[string]bool{}
	for _, c := range changes {
		if path := originalOf(c); path != "" {
			original, _ := snapshot.Look(root, path)
			// Only a loose object's name proves what its content is.
			repeated[c.Path] = original.IsFile() && (original.Inode == c.After.Inode || !strings.HasSuffix(path, ".idx"))
		}
	}
	touched := map[string]bool{}
	readJournals(journals, func(dir string, e journal.Entry) {
		if dir == root && strings.HasPrefix(e.Path, ".git/objects/") {
			touched[e.Path] = true
		}
	})
	return slices.DeleteFunc(changes, func(c change.Change) bool { return all && repeated[c.Path] && !touched[originalOf(c)] })
}

// noteOthers notes the objects written by sandboxes that were running, or had been killed, when this one started.
func (k *Keeper) noteOthers() bool {
	if k.othersNoted {
		return true
	}
	var changes []change.Change
	journals, _ := k.openJournals()
	readJournals(journals, func(dir string, e journal.Entry) {
		if e.Kind == journal.Left {
			changes = append(changes, change.Change{Dir: dir, Path: e.Path, After: e.State})
		}
	})
	k.othersNoted = k.noteMade(changes) == nil
	return k.othersNoted
}

// openJournals opens other sandboxes' journals. It skips any that has been folded since, or is newer than this sandbox.
func (k *Keeper) openJournals() (files []*os.File, all bool) {
	paths := workspace.OpenJournals(k.stateDir, k.roots)
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			files = append(files, file)
		}
	}
	return files, len(files) == len(paths)
}

// readJournals gives each entry with the root of its tree, and closes the files.
func readJournals(files []*os.File, visit func(root string, e journal.Entry)) {
	for _, file := range files {
		entries := bufio.NewReader(file)
		owner, err := journal.ReadOwner(entries)
		for err == nil {
			var e journal.Entry
			if e, _, err = journal.Read(entries); err == nil && e.Tree < len(owner.Roots) {
				visit(owner.Roots[e.Tree], e)
			}
		}
		_ = file.Close()
	}
}
