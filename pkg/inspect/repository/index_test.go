package repository

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestIndexesAreReadAndWrittenAsByGit(t *testing.T) {
	long := "dir/" + strings.Repeat("long", 50)
	want := []string{"a", long, "dir/z", "later"}
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		read := func(name string) []byte {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			return data
		}
		shell(t, dir, "git init -q --object-format="+format+"; mkdir dir; touch "+strings.Join(want, " ")+`; git add a dir; git add -N later
			git write-tree; cp .git/index 3; git update-index --index-version 4; cp .git/index 4
			echo 1 >a; echo 1 >dir/z; git add a dir/z; cp .git/index theirs
			cp 4 .git/index; echo 2 >a; echo 2 >mine; git add a mine; cp .git/index ours
			git add dir/z; git ls-files -sv >want; git status -s -uno >>want`)
		for _, version := range []string{"3", "4"} {
			data := read(version)
			if got := IndexPaths(data); !slices.Equal(got, want) {
				t.Errorf("%s, version %s: got %q", format, version, got)
			}
			for size := range data {
				if got := IndexPaths(data[:size]); !slices.Equal(got, want[:len(got)]) {
					t.Errorf("%s, version %s, cut at %d: got %q", format, version, size, got)
				}
			}
		}
		if !sameIndex(read("3"), read("4")) || sameIndex(read("4"), read("ours")) {
			t.Errorf("%s: what is staged is not compared", format)
		}
		merged, _ := mergeIndex(read("3"), read("ours"), read("theirs"))
		_ = os.WriteFile(filepath.Join(dir, ".git/index"), merged, 0o600)
		if got := shell(t, dir, "git fsck --no-dangling 2>/dev/null; git ls-files -sv; git status -s -uno"); got != string(read("want")) {
			t.Errorf("%s: the merge stages\n%s\nand not\n%s", format, got, read("want"))
		}
	}
}
