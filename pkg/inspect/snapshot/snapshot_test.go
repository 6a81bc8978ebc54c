package snapshot_test

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

type failer interface{ Fatalf(string, ...any) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a tree with its store, beside a directory that nothing may touch.
type site struct {
	root, outside string
	store         snapshot.Store
}

func newSite(parent string) site {
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp(parent, ""))))
	made := func(name string) string { return must(os.MkdirTemp(dir, name)) }
	return site{made("root"), made("outside"), snapshot.Store(made("store"))}
}

func (s site) write(path, content string) {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(s.root, path)), 0o755))
	must(0, os.WriteFile(filepath.Join(s.root, path), []byte(content), 0o644))
}

// record gives the difference between two listings, in place of a sandbox's journal.
func (s site) record(edit func()) (changes []change.Change) {
	before := s.list(".", map[string]change.State{})
	edit()
	after := s.list(".", map[string]change.State{})
	all := maps.Clone(before)
	maps.Copy(all, after)
	for path := range all {
		changes = append(changes, change.Change{Dir: s.root, Path: path}.Between(before[path], after[path]))
	}
	return change.Net(changes)
}

func (s site) list(dir string, states map[string]change.State) map[string]change.State {
	var entries []beneath.Entry
	must(0, beneath.At(s.root, filepath.Join(dir, "_"), beneath.Reading, func(open *beneath.Dir, _ string) (err error) {
		entries, err = open.List()
		return err
	}))
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name)
		now := must(snapshot.Look(s.root, path))
		switch {
		case now.IsDir():
			s.list(path, states)
		case now.IsLink():
			now.Sum, now.Size, _ = s.store.Add(strings.NewReader(must(os.Readlink(filepath.Join(s.root, path)))))
		case now.IsFile():
			now.Sum, _, _ = s.store.Add(bytes.NewReader(must(now.Read(1 << 20))))
		}
		states[path] = now.State
	}
	return states
}

// picture reads a tree with none of the code under test.
func picture(root string) map[string]string {
	found := map[string]string{}
	must(0, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		mode, content := must(entry.Info()).Mode(), ""
		if mode.IsRegular() {
			content = string(must(os.ReadFile(path)))
		} else if mode&fs.ModeSymlink != 0 {
			content = must(os.Readlink(path))
		}
		found[strings.TrimPrefix(path, root)] = fmt.Sprintf("%v %q", mode, content)
		return err
	}))
	return found
}

func expect(t failer, root string, want map[string]string) {
	if got := picture(root); !maps.Equal(got, want) {
		t.Fatalf("the tree is\n%q, and should be\n%q", got, want)
	}
}

// operate does one thing to the tree. Many draws cannot be done, and so do nothing.
func operate(t *rapid.T, s site) {
	name := rapid.SampledFrom([]string{"a", "b", "a.b", "sp ace\n\xff"})
	path := func() string { return filepath.Join(rapid.SliceOfN(name, 1, 3).Draw(t, "path")...) }
	root := must(os.OpenRoot(s.root))
	defer root.Close()
	switch rapid.IntRange(0, 8).Draw(t, "operation") {
	case 0, 1:
		_ = root.WriteFile(path(), rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, "content"), 0o644)
	case 2, 3:
		_ = root.MkdirAll(path(), 0o755)
	case 4:
		_ = root.RemoveAll(path())
	case 5:
		_ = root.Rename(path(), path())
	case 6:
		_ = root.Symlink(rapid.SampledFrom([]string{"b", "nowhere", s.outside}).Draw(t, "target"), path())
	case 7:
		_ = root.Link(path(), path())
	case 8:
		target := path()
		if info, err := root.Stat(target); err == nil {
			_ = root.Chmod(target, info.Mode()&0o500|rapid.SampledFrom([]fs.FileMode{0o200, 0o277, 0o255, 0o210 | fs.ModeSticky}).Draw(t, "mode"))
		}
	}
}

func TestAnyOperationsAreUndoneAndRedone(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(0, flag.Set("rapid.seed", "1"))
	}
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		s := newSite(parent)
		some := func() {
			for range rapid.IntRange(0, 15).Draw(t, "operations") {
				operate(t, s)
			}
		}
		some()
		some()
		before := picture(s.root)
		var changes []change.Change
		for range rapid.IntRange(1, 3).Draw(t, "calls") {
			changes = append(changes, s.record(some)...)
		}
		after := picture(s.root)
		for _, step := range []struct {
			changes []change.Change
			want    map[string]string
		}{{change.Reverse(changes), before}, {change.Reverse(changes), before}, {changes, after}} {
			if _, left, err := snapshot.Apply(s.store, step.changes, false); err != nil || left != nil {
				t.Fatalf("left %v, with the error %v", left, err)
			}
			expect(t, s.root, step.want)
		}
		if len(picture(s.outside)) != 1 {
			t.Fatalf("a link was followed: %q", picture(s.outside))
		}
	})
}

func TestClosedModesAndPipesAreUndone(t *testing.T) {
	s := newSite(t.TempDir())
	s.write("dir/file", "old")
	s.write("pipe", "was a file")
	before := picture(s.root)
	changes := s.record(func() {
		s.write("dir/file", "new")
		s.write("dir/more", "new")
		must(0, os.Chmod(s.root+"/dir/file", 0))
		must(0, os.Chmod(s.root+"/dir", 0))
		must(0, os.Remove(s.root+"/pipe"))
		must(0, unix.Mkfifo(s.root+"/pipe", 0o644))
	})
	if mode := must(os.Stat(s.root + "/dir")).Mode().Perm(); mode != 0 {
		t.Errorf("looking left the mode %v", mode)
	}
	_, _, err := snapshot.Apply(s.store, change.Reverse(changes), false)
	must(0, err)
	expect(t, s.root, before)
}

func TestUndoFollowsNoSwappedLink(t *testing.T) {
	s := newSite(t.TempDir())
	s.write("dir/deleted", "old")
	changes := s.record(func() {
		must(0, os.Remove(s.root+"/dir/deleted"))
		s.write("dir/added", "new")
	})
	must(0, os.Rename(s.root+"/dir", s.outside+"/dir"))
	must(0, os.Symlink(s.outside+"/dir", s.root+"/dir"))
	outside := picture(s.outside)
	if done, left, err := snapshot.Apply(s.store, change.Reverse(changes), true); err != nil || done != nil || len(left) != 1 {
		t.Errorf("did %v, left %v, with the error %v", done, left, err)
	}
	expect(t, s.outside, outside)
}

func TestIgnoreRulesAreGits(t *testing.T) {
	s := newSite(t.TempDir())
	s.write(".gitignore", "\ufeff*.log\r\n/top\r\nbuild/\r\n!keep.log\r\n")
	s.write("sub/.gitignore", "!build/\nlocal")
	s.write(".git/info/exclude", "mine\n")
	var got []string
	ignores := snapshot.NewIgnores(s.root)
	for _, path := range strings.Fields("a.log keep.log top sub/top build/x sub/build/x local sub/local mine") {
		if !ignores.Ignored(path, false) {
			got = append(got, path)
		}
	}
	if want := "keep.log sub/top sub/build/x local"; strings.Join(got, " ") != want {
		t.Errorf("kept %q, and not %s", got, want)
	}
}
