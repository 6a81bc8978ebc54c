package repository

import (
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// Finder tells which changes are in git directories, even in those that are no longer there.
type Finder struct {
	changed map[string]bool
	found   map[string]string
}

// NewFinder takes all the changes that will be asked about.
func NewFinder(changes []change.Change) *Finder {
	f := &Finder{changed: map[string]bool{}, found: map[string]string{}}
	for _, c := range changes {
		if name := filepath.Base(c.Path); name == "HEAD" || name == "objects" {
			f.changed[c.Abs()] = true
		}
	}
	return f
}

// GitDir gives the innermost git directory that is or holds a change's path, relative to its Dir, or "".
func (f *Finder) GitDir(c change.Change) string {
	if c.IsDir() {
		return f.gitDir(c.Dir, c.Path)
	}
	return f.gitDir(c.Dir, filepath.Dir(c.Path))
}

func (f *Finder) gitDir(root, dir string) string {
	key := root + "\x00" + dir
	found, known := f.found[key]
	if known {
		return found
	}
	has := func(name string) bool {
		now, _ := snapshot.Look(root, filepath.Join(dir, name))
		return now.Exists() || f.changed[filepath.Join(root, dir, name)]
	}
	switch mayBe := dir == "." || strings.HasSuffix(dir, ".git") || strings.Contains(filepath.Join(root, dir), ".git/modules/"); {
	case filepath.Base(dir) == ".git" || mayBe && has("HEAD") && has("objects"):
		found = dir
	case dir != ".":
		found = f.gitDir(root, filepath.Dir(dir))
	}
	f.found[key] = found
	return found
}

// part is what a file in a git directory is for.
type part int

const (
	// checkout is HEAD, and the state of an unfinished merge or rebase. Any unknown file counts as this too.
	checkout part = iota
	staging
	object
	reference
	reflog
	// scratch is what git overwrites or makes again at will.
	scratch
	// setting is a file that a person edits.
	setting
)

// partOf classifies a path in a git directory. head is the directory of the working tree that the path belongs to: "" or
// worktrees/NAME/.
func partOf(path string) (kind part, head string) {
	if names := strings.SplitN(path, "/", 3); len(names) == 3 && names[0] == "worktrees" {
		head, path = "worktrees/"+names[1]+"/", names[2]
	}
	switch top, _, _ := strings.Cut(path, "/"); {
	case top == "objects" || top == "lfs" || strings.HasPrefix(top, "sharedindex."):
		return object, head
	case strings.HasSuffix(path, ".lock") || path == "info/refs" || top == "rr-cache" || top == "gc.log" ||
		top == "ORIG_HEAD" || top == "FETCH_HEAD" || top == "AUTO_MERGE" || top == "REBASE_HEAD" || strings.HasSuffix(top, "_EDITMSG"):
		return scratch, head
	case top == "index":
		return staging, head
	case top == "logs":
		return reflog, head
	case head == "" && (top == "refs" || top == "packed-refs"):
		return reference, head
	case strings.HasPrefix(top, "config") || top == "hooks" || top == "info" || top == "description" || top == "shallow":
		return setting, head
	}
	return checkout, head
}
