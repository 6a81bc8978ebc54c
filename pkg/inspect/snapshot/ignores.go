package snapshot

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/git-pkgs/gitignore"

	"github.com/spore/spore/pkg/base/beneath"
)

const maxIgnoreFile = 1 << 20

// Ignores tells what git would ignore in a tree, whether or not it tracks the path. It reads each file of rules once,
// when a path below it is first asked about. It is not safe for concurrent use.
type Ignores struct {
	root string
	dirs map[string]*ignoreScope
}

// ignoreScope is the ignore rules that apply in one directory.
type ignoreScope struct {
	// folder is the outermost ignored directory at or above it.
	folder  string
	rules   []ignoreRules
	matcher *gitignore.Matcher
}

type ignoreRules struct {
	dir      string
	patterns []byte
}

// NewIgnores reads nothing yet.
func NewIgnores(root string) *Ignores { return &Ignores{root: root, dirs: map[string]*ignoreScope{}} }

// Ignored reports whether a path, or a directory above it, is ignored.
func (g *Ignores) Ignored(path string, isDir bool) bool {
	if isDir {
		return g.scope(path).folder != ""
	}
	scope := g.scope(filepath.Dir(path))
	return scope.folder != "" || scope.matcher.MatchPath(path, false)
}

// Folder is the outermost ignored directory that is dir or holds it, or "".
func (g *Ignores) Folder(dir string) string { return g.scope(dir).folder }

func (g *Ignores) scope(dir string) *ignoreScope {
	if known := g.dirs[dir]; known != nil {
		return known
	}
	scope, from := &ignoreScope{matcher: gitignore.New("")}, ""
	if dir != "." {
		*scope, from = *g.scope(filepath.Dir(dir)), dir
		if scope.folder == "" && scope.matcher.MatchPath(dir, true) {
			scope.folder = dir
		}
	}
	g.dirs[dir] = scope
	if scope.folder != "" {
		return scope
	}
	for _, name := range []string{".git/info/exclude", ".gitignore"} {
		text, err := beneath.ReadFile(g.root, filepath.Join(dir, name), maxIgnoreFile)
		if err != nil {
			continue
		}
		scope.rules = append(slices.Clip(scope.rules), ignoreRules{from, bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))})
		scope.matcher = gitignore.New("")
		for _, rules := range scope.rules {
			scope.matcher.AddPatterns(rules.patterns, rules.dir)
		}
		// Virtual environments and caches ignore themselves from within.
		if bytes.HasSuffix(append([]byte("\n"), bytes.TrimSpace(text)...), []byte("\n*")) {
			scope.folder = from
		}
	}
	return scope
}
