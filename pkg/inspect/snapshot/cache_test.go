package snapshot

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/spore/spore/pkg/protocol/change"
)

func TestSavingAnIndexTakesLittleMoreThanItsSize(t *testing.T) {
	tree := New("/project", t.TempDir())
	tree.top = &node{}
	for i := range 20_000 {
		tree.top.children = append(tree.top.children, &node{name: fmt.Sprint("file", i), State: change.State{Mode: 0o100644, Sum: sum(nil)}, inode: 1 << 30, stamp: 1 << 60})
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := tree.save()
	runtime.ReadMemStats(&after)
	// The race detector makes it allocate twice. Growing step by step would take five times.
	if used := int(after.TotalAlloc - before.TotalAlloc); err != nil || used > 3*len(tree.buffer) {
		t.Errorf("an index of %d bytes took %d (%v)", len(tree.buffer), used, err)
	}
}
