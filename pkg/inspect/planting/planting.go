// Package planting finds the steps of an undo that would assemble harmless files into a git repository that runs a program. Git
// recognises its directory by a HEAD, so a git hook is an ordinary file until a HEAD appears beside it.
package planting

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// Why is the reason for not taking such a step.
const Why = "it would make git run a program, and spore cannot tell that you wrote it"

// Find returns the steps whose result a sandbox would not have been allowed to make. merged are the steps whose content is a
// merge. live means that a sandbox may be writing meanwhile, so what is harmless now may not stay so.
func Find(store snapshot.Store, steps, merged []change.Change, live bool) (found []change.Change) {
	// stands says of each path that the steps touch whether something will be there.
	stands := map[string]bool{}
	for _, c := range steps {
		stands[c.Abs()] = stands[c.Abs()] || c.After.Exists()
		for dir := filepath.Dir(c.Abs()); c.After.Exists() && runlater.IsRefs(dir); dir = filepath.Dir(dir) {
			stands[dir] = true
		}
	}
	for _, c := range steps {
		if !c.After.Exists() {
			continue
		}
		hadHead := func(dir string) bool {
			head := filepath.Join(c.Dir, dir, "HEAD")
			stays, changes := stands[head]
			return runlater.MayExist(head) && (live || !changes || stays)
		}
		dir, rules := filepath.Dir(c.Abs()), runlater.Rules{Root: c.Dir}
		var plants bool
		switch kind := rules.Of(c.Path, 0, hadHead); {
		case nestsInRefs(c.Abs(), stands):
			plants = true
		case c.After.IsDir():
		case c.Kind == change.Added && isHead(c.Abs()) && filepath.Base(dir) != ".git" && !runlater.IsRefs(dir):
			plants = live || holdsProgram(c.Dir, filepath.Dir(c.Path), func(path string) bool { _, changes := stands[filepath.Join(c.Dir, path)]; return changes })
		case kind == runlater.GitConfig && slices.Contains(merged, c):
			plants = !isHarmlessConfig(store, c)
		case kind != rules.Of(c.Path, 0, func(string) bool { return false }) && !c.After.Guarded:
			plants = live || kind != runlater.GitConfig || !isHarmlessConfig(store, c)
		}
		if plants {
			found = append(found, c)
		}
	}
	return found
}

// isHead accepts "HEAD" in another case only if the neighbouring files show that the file system ignores case.
func isHead(path string) bool {
	dir, name := filepath.Split(path)
	return name == "HEAD" || runlater.Fold(name) == "head" &&
		slices.ContainsFunc(runlater.GitEntries, func(entry string) bool { return runlater.MayExist(dir + strings.ToUpper(entry)) })
}

// nestsInRefs also asks about the directories above a path, which are made along with it.
func nestsInRefs(path string, stands map[string]bool) bool {
	for ; runlater.IsRefs(path); path = filepath.Dir(path) {
		if runlater.NestsInRefs(path, func(path string) bool { return stands[path] || runlater.MayExist(path) }) {
			return true
		}
	}
	return false
}

func isHarmlessConfig(store snapshot.Store, c change.Change) bool {
	present, _ := store.Side(c, c.Before, journal.MaxVetted)
	next, found := store.Side(c, c.After, journal.MaxVetted)
	return found && c.After.IsFile() && project.VetGitConfig(c.Dir, filepath.Dir(c.Abs()), present, next) == nil
}

// holdsProgram reports whether a directory would run something once it has a HEAD. It looks only at the files that the steps do
// not change.
func holdsProgram(root, dir string, changes func(path string) bool) bool {
	paths := slices.Clone(runlater.GitEntries)
	for _, name := range runlater.GitEntries {
		entries, _ := os.ReadDir(filepath.Join(root, dir, name))
		for _, entry := range entries {
			paths = append(paths, name+"/"+entry.Name())
		}
	}
	return slices.ContainsFunc(paths, func(name string) bool {
		path := filepath.Join(dir, name)
		now, _ := snapshot.Look(root, path)
		if !now.Exists() || now.IsDir() || changes(path) || strings.HasSuffix(name, ".sample") {
			return false
		}
		config, err := now.Read(journal.MaxVetted)
		return !runlater.IsGitConfig(name) || err != nil || project.VetGitConfig(root, filepath.Join(root, dir), nil, config) != nil
	})
}
