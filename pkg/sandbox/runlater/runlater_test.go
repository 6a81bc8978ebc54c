package runlater

import (
	"io/fs"
	"slices"
	"testing"
)

func TestWhatTheHostActsOn(t *testing.T) {
	rules := Rules{Root: "/app", Named: []string{"tools/hooks"}, Ways: []string{"store/repo"}}
	hasHead := func(dir string) bool {
		return slices.Contains([]string{"bare", ".git/refs/remotes/origin", ".git/worktrees/a"}, dir)
	}
	for _, c := range []struct {
		path string
		kind fs.FileMode
		want Kind
	}{
		{"main.go", 0, Inert},
		{"sub/.envrc", 0, Runs},
		{"node_modules/a/.envrc", 0, Inert},
		{"node_modules/a/.git/config", 0, GitConfig},
		{".vscode/tasks.json", 0, Runs},
		{".vscode/extensions.json", 0, Inert},
		{".vscode", fs.ModeSymlink, Runs},
		{".git/config", fs.ModeSymlink, Runs},
		{".git/config.lock", 0, Inert},
		{".git/hooks/pre-commit", 0, Runs},
		{".git/hooks/pre-commit.sample", 0, Inert},
		{".git/refs/remotes/origin/config", 0, Inert},
		{".git/worktrees/a/commondir", 0, GitPointer},
		{"sub/.git", 0, GitPointer},
		{"sub/.git", fs.ModeSymlink, Runs},
		{"bare/config", 0, GitConfig},
		{"bare/hooks/update", 0, Runs},
		{"src/config", 0, Inert},
		{"src/hooks/useThing.ts", 0, Inert},
		{"tools/hooks/pre-push", 0, Runs},
		{"tools/hooks.txt", 0, Inert},
		{"tools", fs.ModeSymlink, Runs},
		{"store", fs.ModeSymlink, Runs},
		{"store/repo", 0, Runs},
		{"store/repo", fs.ModeDir, Inert},
		{".git/remotes/origin", 0, Runs},
		{"node_modules.old/a/.envrc", 0, Inert},
		{"store/repo/index", 0, Inert},
		{".ENVRC", 0, Runs},
		{".GIT/Hooks/pre-commit", 0, Runs},
		{".git/con\ufb01g", 0, GitConfig},
		{".v\u017fcode/tas\u212as.json", 0, Runs},
		{".idea/watcherTasks.xml", 0, Runs},
		{"sub/.Git", 0, GitPointer},
		{"bare/CONFIG", 0, GitConfig},
		{"Tools/HOOKS/pre-push", 0, Runs},
		{"STORE/repo", 0, Runs},
		{"src/Config", 0, Inert},
	} {
		if got := rules.Of(c.path, c.kind, hasHead); got != c.want {
			t.Errorf("%s (%v) is of kind %d, not %d", c.path, c.kind, got, c.want)
		}
	}
}
