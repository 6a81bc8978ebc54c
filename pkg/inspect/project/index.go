package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/repository"
)

// Tracks reports whether the root's repository tracks a path, or anything below it.
func (g *Guard) Tracks(path string) bool { return g.tracks("", path) }

func (g *Guard) tracks(tree, path string) bool {
	paths, read := g.indexes[tree]
	if !read {
		own, _ := gitDirs(filepath.Join(g.Root, tree))
		index, _ := beneath.ReadFile(own, "index", repository.MaxIndex)
		if paths = repository.IndexPaths(index); g.indexes == nil {
			g.indexes = map[string][]string{}
		}
		g.indexes[tree] = paths
	}
	_, found := slices.BinarySearch(paths, path)
	below, _ := slices.BinarySearch(paths, path+"/")
	return found || below < len(paths) && strings.HasPrefix(paths[below], path+"/")
}
