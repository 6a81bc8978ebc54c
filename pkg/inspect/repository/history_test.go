package repository

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spore/spore/pkg/protocol/change"
)

// shell runs a script in a directory, with a git that has no settings but a name.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	if _, err := os.Stat(Programs[0]); err != nil {
		t.Skip("git is not installed")
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func files(root string) map[string]bool {
	found := map[string]bool{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		found[strings.TrimPrefix(path, root+"/")] = !entry.IsDir()
		return nil
	})
	return found
}

// turn notes the files that a script adds and removes. The user's objects are loose, so no content is needed.
func turn(t *testing.T, root string, made Made, script string) {
	t.Helper()
	before, file := files(root), change.State{Mode: 0o100444}
	shell(t, root, script)
	after := files(root)
	var changes []change.Change
	for path, isFile := range after {
		if isFile && !before[path] {
			changes = append(changes, change.Change{Dir: root, Path: path}.Between(change.State{}, file))
		}
	}
	for path, isFile := range before {
		if isFile && !after[path] {
			changes = append(changes, change.Change{Dir: root, Path: path}.Between(file, change.State{}))
		}
	}
	if err := errors.Join(made.NoteRemoved("", changes), made.Note(changes)); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheUsersCommitsCount(t *testing.T) {
	const start = `echo a >a; git add a; git commit -qm a; git checkout -qb theirs; mkdir sub; echo theirs >sub/.envrc; echo other >b; git add .
		git commit -qm theirs; git checkout -q -; `
	const stage = `git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),sub/.envrc; `
	const plant = stage + "git commit -qm planted; "
	const loose = `loose() { echo .git/objects/$(git rev-parse $1 | sed 's|..|&/|'); }; `
	for name, c := range map[string]struct{ init, earlierTurn, nextTurn, userAfter, thisTurn, planted string }{
		"in this turn":          {thisTurn: plant},
		"in an earlier turn":    {earlierTurn: plant},
		"with SHA-256":          {init: "--object-format=sha256", earlierTurn: plant},
		"repacked by the user":  {earlierTurn: plant, userAfter: "git gc -q"},
		"repacked by the agent": {earlierTurn: plant + "git gc -q"},
		"repacked a turn later": {earlierTurn: plant, nextTurn: "git gc -q"},
		"in a pack of its own":  {earlierTurn: "git clone -q . ../c; cd ../c; " + plant + "cd -; git -c fetch.unpackLimit=1 fetch -q ../c HEAD:x", userAfter: "git gc -q"},
		"built on by the user":  {earlierTurn: plant, userAfter: "echo more >>a; git commit -qm more a"},
		"staged for the user":   {earlierTurn: stage, userAfter: "git commit -qm unread"},
		"as a replacement":      {thisTurn: plant + "git replace theirs HEAD"},
		"in an alternate":       {earlierTurn: "git clone -q . ../c; cd ../c; " + plant + "git rev-parse HEAD >../app/.git/refs/heads/x; echo $PWD/.git/objects >../app/.git/objects/info/alternates"},
		"under another's name":  {thisTurn: loose + plant + "cp -f $(loose HEAD:sub) $(loose theirs:sub)"},
		"from a file elsewhere": {earlierTurn: "git update-index --add --cacheinfo 100644,$(git rev-parse theirs:b),sub/.envrc; git commit -qm moved", planted: "other\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top, _ := filepath.EvalSymlinks(t.TempDir())
			root, made := filepath.Join(top, "app"), Made(filepath.Join(top, "made"))
			shell(t, top, "git init -q "+c.init+" app; cd app; "+start)
			turn(t, root, made, c.earlierTurn)
			turn(t, root, made, c.nextTurn)
			shell(t, root, c.userAfter)
			history := History{GitDir: root + "/.git", Made: made, Before: time.Now()}
			if !history.Holds("sub/.envrc", 0o100644, []byte("theirs\n")) || !history.Holds("sub/.envrc", 0o100644, []byte("theirs\r\n")) {
				t.Error("the user's own file is refused")
			}
			shell(t, root, "sleep 0.02; "+c.thisTurn) // files are stamped by a coarse clock
			for _, content := range []string{"planted\n", c.planted} {
				if history.Holds("sub/.envrc", 0o100644, []byte(content)) {
					t.Errorf("%q is taken for the user's", content)
				}
			}
			if history.Holds(".envrc", 0o100644, []byte("theirs\n")) || history.Holds("sub/.envrc", 0o120777, []byte("theirs\n")) {
				t.Error("the user's content passes at another path, or as a link")
			}
		})
	}
}
