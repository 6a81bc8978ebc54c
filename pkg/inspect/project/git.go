package project

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/sandbox"
)

const gitDirPrefix = "gitdir: "

// pointedAt resolves the path in one of git's one-line files. It returns "" if the path goes through a link, since the link
// could be changed later.
func pointedAt(from, line string) string {
	path := strings.TrimRight(line, "\r\n")
	if !filepath.IsAbs(path) {
		path = from + "/" + path
	}
	fd, err := sandbox.OpenPath(path + "/.")
	if err != nil {
		return ""
	}
	_ = os.NewFile(uintptr(fd), path).Close()
	return filepath.Clean(path)
}

// claimedTree is the linked worktree that a git directory says it belongs to.
func claimedTree(gitDir string) (tree string, found bool) {
	back, err := beneath.ReadFile(gitDir, "gitdir", 4096)
	if err != nil {
		return "", false
	}
	return pointedAt(gitDir, filepath.Dir(strings.TrimSpace(string(back)))), true
}

// gitDirs finds a working tree's own git directory, and the one that it shares with other trees. A .git file is trusted only if
// the directory that it names points back, since an agent could have written it.
func gitDirs(tree string) (own, common string) {
	pointer, err := beneath.ReadFile(tree, ".git", 4096)
	if err != nil {
		return filepath.Join(tree, ".git"), filepath.Join(tree, ".git")
	}
	own = pointedAt(tree, strings.TrimPrefix(string(pointer), gitDirPrefix))
	if back, found := claimedTree(own); found && back == tree && filepath.Base(filepath.Dir(own)) == "worktrees" {
		return own, filepath.Dir(filepath.Dir(own))
	}
	config, _ := beneath.ReadFile(own, "config", maxSettings)
	all, _ := settings(config)
	for _, s := range all {
		if s.name == "core.worktree" && pointedAt(own, s.value) == tree { // a submodule
			return own, own
		}
	}
	return "", ""
}

// GitDirsNeeds returns read rights for the trees, and for the git directories that their .git files name. An agent may have
// named any directory, such as the one with the keys, so a directory with no HEAD is left out.
func GitDirsNeeds(trees []string) (kept rights.Kept, _ error) {
	for _, tree := range trees {
		if pointer, err := beneath.ReadFile(tree, ".git", 4096); err == nil {
			kept.Read = append(kept.Read, tree)
			named := pointedAt(tree, strings.TrimPrefix(string(pointer), gitDirPrefix))
			if _, err := os.Lstat(filepath.Join(named, "HEAD")); named != "" && err == nil {
				kept.Read = append(kept.Read, named)
			}
		}
	}
	return kept, nil
}

// FindGitDirs answers inspection.FindGitDirs.
func FindGitDirs(_ context.Context, trees []string) (map[string]inspection.GitDirs, error) {
	found := map[string]inspection.GitDirs{}
	for _, tree := range trees {
		own, common := gitDirs(tree)
		found[tree] = inspection.GitDirs{Own: own, Common: common}
	}
	return found, nil
}

// Repository finds the innermost working tree in root that holds a path, even one that is not there yet.
// It gives the directory of its objects and branches, or "", and the path within the tree.
func Repository(root, path string) (gitDir, within string) {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		tree := filepath.Join(root, dir)
		if _, err := os.Lstat(filepath.Join(tree, ".git")); err == nil {
			_, gitDir = gitDirs(tree)
			return gitDir, strings.TrimPrefix(path, dir+"/")
		}
		if dir == "." || dir == "/" {
			return "", path
		}
	}
}
