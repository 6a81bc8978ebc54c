package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol/change"
)

func TestASaveDuringAnUndoIsKept(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	store := Store(t.TempDir())
	write := func(content string, names ...string) {
		for _, name := range names {
			if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("the agent's", "edited", "added", "untouched")
	first := change.State{Mode: 0o100644}
	first.Sum, first.Size, _ = store.Add(strings.NewReader("first"))
	var changes []change.Change
	for name, to := range map[string]change.State{"edited": first, "added": {}, "deleted": first, "untouched": first} {
		now, _ := Look(root, name)
		changes = append(changes, change.Change{Dir: root, Path: name}.Between(now.State, to))
	}
	plan, err := Prepare(store, changes, false)
	if err != nil {
		t.Fatal(err)
	}
	write("the user's", "edited", "added", "deleted")
	if done, left, err := plan.CarryOut(); len(done) != 1 || len(left) != 3 || err != nil {
		t.Errorf("did %v, and left %v, with the error %v", done, left, err)
	}
	for name, want := range map[string]string{"edited": "the user's", "added": "the user's", "deleted": "the user's", "untouched": "first"} {
		if got, _ := os.ReadFile(filepath.Join(root, name)); string(got) != want {
			t.Errorf("%s holds %q, not %q", name, got, want)
		}
	}
}

// The lines are unique, so that there is one right way to line the versions up.
func TestMergesAreGits(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir, random, made := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	edit := func(lines []string, count int) []string {
		lines = slices.Clone(lines)
		for range count {
			at := random.IntN(len(lines) + 1)
			var fresh []string
			for range random.IntN(3) {
				made++
				fresh = append(fresh, fmt.Sprintf("line %d%s", made, []string{"\n", "\r\n", "\xe9\n"}[made%3]))
			}
			lines = slices.Replace(lines, at, min(at+random.IntN(2), len(lines)), fresh...)
		}
		return lines
	}
	cleans := 0
	for range 120 {
		base := edit(nil, 25)
		shared := edit(base, random.IntN(2))
		var texts [3][]byte
		for i, lines := range [][]string{edit(shared, 2), base, edit(shared, 2)} {
			if texts[i] = []byte(strings.Join(lines, "")); random.IntN(10) == 0 {
				texts[i] = bytes.TrimSuffix(texts[i], []byte("\n"))
			}
			_ = os.WriteFile(fmt.Sprint(dir, "/", i), texts[i], 0o600)
		}
		want, err := exec.Command("git", "merge-file", "-p", dir+"/0", dir+"/1", dir+"/2").Output()
		if _, conflict := errors.AsType[*exec.ExitError](err); err != nil && !conflict {
			t.Fatal(err)
		}
		got, clean := merge(texts[1], texts[0], texts[2])
		if clean != (err == nil) || clean && !bytes.Equal(got, want) {
			t.Fatalf("%q gave %q, %v; git gives %q, %v", texts, got, clean, want, err)
		}
		if clean {
			cleans++
		}
	}
	if cleans < 20 || cleans > 100 {
		t.Errorf("%d merges of 120 were clean, which tests little", cleans)
	}
}
