package repository

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// An object with no saved copy can be restored only by moving its file back. After git gc has packed the object, another
// file may have its inode number. Taking that file for the object made a redo report a path that it could not restore.
func TestAnObjectIsRestoredOnlyFromItsOwnFile(t *testing.T) {
	const path = ".git/objects/ab/cdef0123456789abcdef0123456789abcdef01"
	root := t.TempDir()
	shell(t, root, "git init -q")
	object := change.State{Mode: unix.S_IFREG | 0o444, Inode: 7, Size: 50, Modified: 1000}
	for _, c := range []struct {
		name     string
		removed  change.State
		restored bool
	}{
		{"the object's own file", object, true},
		{"its inode with another size", change.State{Mode: object.Mode, Inode: 7, Size: 51, Modified: 1000}, false},
		{"its inode with another time", change.State{Mode: object.Mode, Inode: 7, Size: 50, Modified: 2000}, false},
	} {
		adapted, err := Adapt(snapshot.Store(t.TempDir()), []change.Change{
			{Dir: root, Path: "elsewhere", Kind: change.Deleted, Before: c.removed},
			{Dir: root, Path: path, Kind: change.Added, After: object},
		}, Options{Settled: func(change.Change) bool { return false }})
		restored := slices.ContainsFunc(adapted.Changes, func(step change.Change) bool { return step.Path == path })
		if err != nil || restored != c.restored || adapted.Left != nil {
			t.Errorf("%s: restored is %v, want %v; left %v, error %v", c.name, restored, c.restored, adapted.Left, err)
		}
	}
}
