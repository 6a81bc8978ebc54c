package repository

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// gitDir is the net changes to one git directory. The paths that its methods take are relative to that directory.
type gitDir struct {
	store snapshot.Store
	// dir is relative to root.
	root, dir string
	// chains has each path's changes in order. There are several if someone else changed the path in between.
	chains map[string][]change.Change
}

// split sets apart the changes in git directories.
func split(store snapshot.Store, changes []change.Change) (dirs []*gitDir, others []change.Change) {
	finder := NewFinder(changes)
	byPlace := map[[2]string]*gitDir{}
	for _, c := range change.Net(changes) {
		dir := finder.GitDir(c)
		if dir == "" {
			others = append(others, c)
			continue
		}
		g := byPlace[[2]string{c.Dir, dir}]
		if g == nil {
			g = &gitDir{store: store, root: c.Dir, dir: dir, chains: map[string][]change.Change{}}
			byPlace[[2]string{c.Dir, dir}], dirs = g, append(dirs, g)
		}
		path, _ := filepath.Rel(dir, c.Path)
		g.chains[path] = append(g.chains[path], c)
	}
	return dirs, others
}

func (g *gitDir) paths() []string { return slices.Sorted(maps.Keys(g.chains)) }

func (g *gitDir) doubt() (doubt change.Doubt) {
	for _, chain := range g.chains {
		for _, c := range chain {
			doubt = max(doubt, c.Doubt)
		}
	}
	return doubt
}

// isDir looks at every change of the path. A file that is missing both before and after would otherwise look like a directory.
func (g *gitDir) isDir(path string) bool {
	return !slices.ContainsFunc(g.chains[path], func(c change.Change) bool { return !c.IsDir() })
}

// ends joins a path's changes into one.
func (g *gitDir) ends(path string) change.Change {
	chain := g.chains[path]
	if chain == nil {
		return change.Change{}
	}
	return chain[0].Between(chain[0].Before, chain[len(chain)-1].After)
}

func (g *gitDir) look(path string) snapshot.Present {
	now, _ := snapshot.Look(g.root, filepath.Join(g.dir, path))
	return now
}

func (g *gitDir) holds(path string, state change.State) bool {
	now := g.look(path)
	return g.store.Holds(&now, state)
}

// untouched reports whether a path has exactly one change, and is still in that change's Before state.
func (g *gitDir) untouched(path string) bool {
	return len(g.chains[path]) == 1 && g.holds(path, g.chains[path][0].Before)
}

// read is empty for a file that is not there.
func (g *gitDir) read(path string) string {
	now := g.look(path)
	content, _ := now.Read(MaxIndex)
	return string(content)
}

// texts gives both sides of a change, if both can be had.
func (g *gitDir) texts(c change.Change) (before, after string, ok bool) {
	old, hasOld := g.store.Side(c, c.Before, MaxIndex)
	next, hasNext := g.store.Side(c, c.After, MaxIndex)
	return string(old), string(next), hasOld && hasNext
}

// rewrite returns the change that gives a path this content. Empty content removes the path.
func (g *gitDir) rewrite(path, content string) (change.Change, error) {
	now, top := g.look(path).State, g.look(".")
	c := change.Change{Dir: g.root, Path: filepath.Join(g.dir, path)}
	var err error
	if now.IsFile() {
		if now.Sum, _, err = g.store.Add(strings.NewReader(g.read(path))); err != nil {
			return c, err
		}
	}
	if content == "" {
		return c.Between(now, change.State{}), nil
	}
	next := change.State{Mode: 0o100000 | cmp.Or(now.Mode, top.Mode, 0o644)&0o666, UID: top.UID, GID: top.GID}
	next.Sum, next.Size, err = g.store.Add(strings.NewReader(content))
	return c.Between(now, next), err
}

// onlyRefreshed reports whether the changes to an index stage nothing.
func (g *gitDir) onlyRefreshed(path string) bool {
	return !slices.ContainsFunc(g.chains[path], func(c change.Change) bool {
		before, after, ok := g.texts(c)
		return !ok && !c.Before.Expired || !sameIndex([]byte(before), []byte(after))
	})
}
