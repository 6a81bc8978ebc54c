package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAGitFileGetsTheHelperOnlyAGitDirectory(t *testing.T) {
	for entry, lent := range map[string]bool{"HEAD": true, "secrets.json": false} {
		tree, named := t.TempDir(), t.TempDir()
		err := errors.Join(os.WriteFile(filepath.Join(tree, ".git"), []byte(gitDirPrefix+named+"\n"), 0o600), os.WriteFile(filepath.Join(named, entry), nil, 0o600))
		if err != nil {
			t.Fatal(err)
		}
		if kept, err := GitDirsNeeds([]string{tree}); err != nil || slices.Contains(kept.Read, named) != lent {
			t.Errorf("for a directory with %s it may read %q, %v", entry, kept.Read, err)
		}
	}
}
