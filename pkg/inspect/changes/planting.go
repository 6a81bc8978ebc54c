package changes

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

// whyPlants is why a step is not taken whose result no sandbox would have been allowed.
const whyPlants = "it would make git run a program, and spore cannot tell that you wrote it"

// planting finds the steps that would put together, out of the harmless work of several turns, a repository that runs
// a program. Git knows its directory by a HEAD, so a hook is an ordinary file until one stands beside it.
func planting(store snapshot.Store, steps, merged []change.Change) (found []change.Change) {
	after := map[string]change.State{}
	for _, c := range steps {
		after[c.Abs()] = c.After
	}
	for _, c := range steps {
		dir, name := filepath.Dir(c.Path), filepath.Base(c.Path)
		hadHead := func(dir string) bool {
			now, _ := snapshot.Look(c.Dir, filepath.Join(dir, "HEAD"))
			next, changes := after[filepath.Join(c.Dir, dir, "HEAD")]
			return now.Exists() && (!changes || next.Exists())
		}
		rules := runlater.Rules{Root: c.Dir}
		var plants bool
		switch kind := rules.Of(c.Path, 0, hadHead); {
		case !c.After.Exists() || c.After.IsDir():
		case name == "HEAD" && filepath.Base(filepath.Join(c.Dir, dir)) != ".git" && c.Kind == change.Added && !runlater.IsRefs(filepath.Join(c.Dir, dir)):
			plants = holdsProgram(c.Dir, dir, func(path string) bool { _, changes := after[filepath.Join(c.Dir, path)]; return changes })
		case kind != rules.Of(c.Path, 0, func(string) bool { return false }), kind == runlater.GitConfig && slices.Contains(merged, c):
			plants = kind != runlater.GitConfig || !isHarmlessConfig(store, c)
		}
		if plants {
			found = append(found, c)
		}
	}
	return found
}

func isHarmlessConfig(store snapshot.Store, c change.Change) bool {
	present, _ := store.Side(c, c.Before, journal.MaxVetted)
	next, found := store.Side(c, c.After, journal.MaxVetted)
	return found && c.After.IsFile() && project.VetGitConfig(c.Dir, filepath.Dir(c.Abs()), present, next) == nil
}

// holdsProgram reports whether a directory would run something once it has a HEAD, going by the files that do not change.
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
