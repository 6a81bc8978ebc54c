package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestIndexPathsAreGits(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	want := []string{"a", "dir/" + strings.Repeat("long", 50), "dir/z", "later"}
	for format, hashSize := range map[string]int{"sha1": 20, "sha256": 32} {
		dir := t.TempDir()
		script := `git init -q --object-format=$0 && mkdir dir && touch "$@" && git add a dir && git add -N later &&
			cp .git/index 3 && git update-index --index-version 4 && cp .git/index 4`
		command := exec.Command("sh", append([]string{"-c", script, format}, want...)...)
		command.Dir, command.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		for _, version := range []string{"3", "4"} {
			index, _ := os.ReadFile(filepath.Join(dir, version))
			if got := indexPaths(index, hashSize); !slices.Equal(got, want) {
				t.Errorf("%s, version %s: got %q", format, version, got)
			}
			for size := range index {
				if got := indexPaths(index[:size], hashSize); !slices.Equal(got, want[:len(got)]) {
					t.Errorf("%s, version %s, cut at %d: got %q", format, version, size, got)
				}
			}
		}
	}
}
