package snapshot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spore/spore/pkg/protocol/change"
)

func TestASaveDuringAnUndoIsKept(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	tree, store := New(root, t.TempDir()), Store(t.TempDir())
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(content string, names ...string) {
		for _, name := range names {
			check(os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
		}
	}
	write("first", "edited", "deleted", "untouched")
	_, err := tree.Scan(Rules{})
	check(err)
	write("the agent's", "edited", "added", "untouched")
	check(os.Remove(filepath.Join(root, "deleted")))
	changes, err := tree.Scan(Rules{Store: store})
	check(err)

	steps := change.Net(change.Reverse(changes))
	write("the user's", "edited", "added", "deleted")
	if done, left := carryOut(store, steps); len(done) != 1 || len(left) != 3 {
		t.Errorf("did %v, and left %v", done, left)
	}
	for name, want := range map[string]string{"edited": "the user's", "added": "the user's", "deleted": "the user's", "untouched": "first"} {
		if got, _ := os.ReadFile(filepath.Join(root, name)); string(got) != want {
			t.Errorf("%s holds %q, not %q", name, got, want)
		}
	}
}
