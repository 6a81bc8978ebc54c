package project

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/repository"
)

// Tracks reports whether the root's repository tracks a path, or anything below it.
func (g *Guard) Tracks(path string) bool { return g.tracks("", path) }

func (g *Guard) tracks(tree, path string) bool { return g.index(tree).has(path) }

// index is the sorted paths that a repository tracks.
type index []string

// index reads a working tree's index once, whichever goroutine asks first.
func (g *Guard) index(tree string) index {
	read, known := g.indexes.Load(tree)
	if !known {
		read, _ = g.indexes.LoadOrStore(tree, sync.OnceValue(func() index {
			own, _ := gitDirs(filepath.Join(g.Root, tree))
			content, _ := beneath.ReadFile(own, "index", repository.MaxIndex)
			return repository.IndexPaths(content)
		}))
	}
	return read.(func() index)() //nolint:forcetypeassert // nothing else is stored
}

func (paths index) has(path string) bool {
	if _, found := slices.BinarySearch(paths, path); found {
		return true
	}
	below, _ := slices.BinarySearch(paths, path+"/")
	return below < len(paths) && strings.HasPrefix(paths[below], path+"/")
}
