package repository

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// holdSwitchedFiles leaves alone the files that a switch to another commit changed, if HEAD cannot be switched back with them.
// Otherwise the tree would have one branch's files under another branch's name, and the next git commit -a would record that.
func (a adapter) holdSwitchedFiles(head string) {
	entries, _ := a.logged(head + "logs/HEAD")
	if !slices.ContainsFunc(entries, func(e logEntry) bool { return strings.HasPrefix(e.message, "checkout: ") && e.old != e.next }) {
		return
	}
	pointer := a.abs()
	if head != "" {
		pointer = strings.TrimSpace(a.read(head + "gitdir"))
	}
	if filepath.Base(pointer) != ".git" {
		return
	}
	tree, switched := filepath.Dir(pointer), map[string]bool{}
	before, after, _ := a.texts(a.ends(head + "index"))
	from, to := parseIndex([]byte(before)).byPath(), parseIndex([]byte(after)).byPath()
	for _, side := range []map[string][]indexEntry{from, to} {
		for path := range side {
			if sameStaged(from[path], to[path]) {
				continue
			}
			for ; path != filepath.Dir(path); path = filepath.Dir(path) {
				switched[filepath.Join(tree, path)] = true
			}
		}
	}
	a.result.Changes = slices.DeleteFunc(a.result.Changes, func(c change.Change) bool {
		left := snapshot.Left{Dir: c.Dir, Path: c.Path, Why: "it changed with a switch of branches, and that switch is not being undone", Forcible: true}
		if last := len(a.result.Left) - 1; switched[c.Abs()] && !c.IsDir() && (last < 0 || a.result.Left[last] != left) {
			a.result.Left = append(a.result.Left, left)
		}
		return switched[c.Abs()]
	})
}
