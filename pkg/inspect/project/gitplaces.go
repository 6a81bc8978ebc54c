package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// destination is a directory of this machine that a git setting names. A checkout writes to a working tree, and a push runs the
// hooks of a local remote. So a sandbox may name only a watched directory, which is one where spore checks its changes.
type destination struct {
	setting, typed, path string
}

// destinations includes remotes that are used but not defined, since git treats such a name as a path.
func destinations(gitDir string, all []setting) (found []destination) {
	top, defined := gitDir, map[string]bool{".": true}
	if filepath.Base(gitDir) == ".git" {
		top = filepath.Dir(gitDir)
	}
	for _, s := range all {
		switch s.name {
		case "remote.url":
			defined[s.subsection] = true
		case "core.worktree":
			top = resolvedFrom(gitDir, s.value)
			found = append(found, destination{s.name, s.value, top})
		}
	}
	for _, s := range append(slices.Clip(all), setting{name: "remote.origin", value: "origin"}) {
		switch s.name {
		case "remote.url", "remote.pushurl", "submodule.url":
		case "remote.origin", "remote.pushdefault", "branch.remote", "branch.pushremote":
			if defined[s.value] {
				continue
			}
		default:
			continue
		}
		typed, isFile := strings.CutPrefix(s.value, "file://")
		if first, _, _ := strings.Cut(typed, "/"); !isFile && strings.Contains(first, ":") {
			continue // another machine's
		} else if isFile && (first != "" || strings.Contains(typed, "%")) {
			typed = "~" // which is never watched
		}
		path := resolvedFrom(top, typed)
		if filepath.Base(path) == ".git" { // that name is guarded everywhere
			found = append(found, destination{s.name, typed, filepath.Dir(path)})
		} else {
			found = append(found, destination{s.name, typed, path}, destination{s.name, typed, path + ".git"})
		}
	}
	return found
}

// GitDestinations lists the directories that a git configuration leads to, for runlater.Rules.Ways.
func GitDestinations(gitDir string, config []byte) (paths []string) {
	all, _ := settings(config)
	for _, d := range destinations(gitDir, all) {
		paths = append(paths, d.path)
	}
	return paths
}

// VetMovedGitConfig refuses a git directory's new place if a relative path in its settings would then lead to a directory that
// is not watched.
func VetMovedGitConfig(root, gitDir string, config []byte) error {
	all, _ := settings(config)
	return vetDestinations(root, slices.DeleteFunc(destinations(gitDir, all), func(d destination) bool { return filepath.IsAbs(d.typed) }))
}

func vetDestinations(root string, all []destination) error {
	for _, d := range all {
		// A sandbox can make nothing beside the project. That matters where a git directory is lent without its working tree.
		beside := d.path == root+".git" || filepath.Base(root) == ".git" && filepath.Dir(d.path) == filepath.Dir(root)
		if !isPlain(d.typed) || !beside && !isWatched(root, d.path) {
			return fault.New(fault.Denied, "the git setting %.100q would lead the user's git to a directory where spore cannot check changes", d.setting).
				Hint("name a directory in the project by its real path, or a server")
		}
	}
	return nil
}

// isPlain reports whether a path means what it seems to: after a link, ".." could lead anywhere.
func isPlain(path string) bool {
	for strings.HasPrefix(path, "../") {
		path = path[len("../"):]
	}
	return !strings.HasPrefix(path, "~") && (path == ".." || !slices.Contains(strings.Split(path, "/"), ".."))
}

// isWatched allows a directory that is not there yet. It does not allow a file, which can point git elsewhere.
func isWatched(root, path string) bool {
	fd, err := sandbox.OpenPath(path + "/.")
	if err == nil {
		_ = os.NewFile(uintptr(fd), path).Close()
	}
	return sandbox.Within(path, root) && !runlater.IsRefs(path) && (err == nil || errors.Is(err, fs.ErrNotExist))
}
