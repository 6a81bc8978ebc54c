// Package project guards a host directory that is lent to an agent: it finds what must stay hidden, and what the
// host would later run unasked.
//
//	guard := &project.Guard{Root: root, Writable: true}
//	found, err := guard.Survey()        // what the sandbox is to mask and to mount read-only
//	caught, err := guard.Sweep(&pen)    // after a call: quarantine what it has planted
//
// It never runs git, and reads the directory only through pkg/base/beneath.
package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
)

const (
	// maxSettings is the most that is read of a file of settings.
	maxSettings = 1 << 20
	// maxGuarded bounds the mounts that one grant takes.
	maxGuarded = 2000
)

// Guard watches one directory through a run.
type Guard struct {
	// Root is a path with no links in it.
	Root     string
	Writable bool
	// Hide holds patterns in the syntax of .gitignore, which go after the default ones.
	Hide []string
	// Mounted says that the sandbox enforces a Survey with mounts.
	Mounted bool
	// Peers are the other directories that are guarded along with this one.
	Peers []*Guard

	top     listing
	gitDirs []string
	hide    *gitignore.Matcher
	// named holds the paths that git's settings name as hooks or as further settings.
	named  []string
	hidden map[string]bool
	// readOnly holds each path's file open, so that its inode's number is not used again.
	readOnly map[string]*os.File
	// known holds the run-later files that are accounted for.
	known   map[string]runLater
	indexes map[string][]string
}

// Survey is what a sandbox must do to a directory. Its paths are absolute.
type Survey struct {
	Hide, ReadOnly []string
	// StandIns maps a file to the text that is seen in its place.
	StandIns map[string]string
	// Untracked and Tracked are the hidden files that git must not add and must not see as changed, each as a
	// path in its repository.
	Untracked, Tracked []string
	// Worktrees maps a git directory to the linked worktree that it claims.
	Worktrees map[string]string
}

// isNamed reports whether an entry is one of named, or a link on the way to one.
func (g *Guard) isNamed(prefix string, entry beneath.Entry) bool {
	return slices.ContainsFunc(g.named, func(path string) bool {
		rest, below := strings.CutPrefix(path, prefix)
		return below && (rest == entry.Name || entry.Type&fs.ModeSymlink != 0 && strings.HasPrefix(rest, entry.Name+"/"))
	})
}

// Survey searches the directory as the run starts.
func (g *Guard) Survey() (Survey, error) {
	found := Survey{StandIns: map[string]string{}, Worktrees: map[string]string{}}
	g.hidden, g.readOnly = map[string]bool{}, map[string]*os.File{}
	g.hide = gitignore.New("")
	for _, pattern := range g.Hide {
		g.hide.AddPatterns([]byte(g.anchor(pattern)), "")
	}
	if g.Writable {
		g.named = g.namedByGit()
	}
	w := walk{guard: g, closed: func(path string) { found.Hide = append(found.Hide, g.markHidden(path)) }}
	w.visit = func(at *place, entry beneath.Entry, runs bool) bool {
		if g.conceal(at, entry, &found) && entry.Type.IsDir() {
			return false
		}
		if runs && g.Writable {
			g.protect(at, entry, &found)
		}
		return len(g.hidden)+len(g.readOnly) <= maxGuarded
	}
	if err := w.run(); err != nil {
		return found, err
	}
	if len(g.hidden)+len(g.readOnly) > maxGuarded {
		return found, fault.New(fault.TooLarge, "%s has more than %d files to hide or protect", g.Root, maxGuarded).
			Hint("hide whole directories, or grant a narrower one")
	}
	if !g.Writable {
		return found, nil
	}
	for _, gitDir := range w.gitDirs {
		if tree, _ := claimedTree(gitDir); tree != "" {
			found.Worktrees[gitDir] = tree
		}
	}
	_, err := g.Sweep(nil)
	return found, err
}

// anchor lets a pattern be written as a path: absolute, or from ./ or ~/.
func (g *Guard) anchor(pattern string) string {
	path := strings.TrimPrefix(pattern, "!")
	not := pattern[:len(pattern)-len(path)]
	if rest, relative := strings.CutPrefix(path, "./"); relative {
		return not + "/" + rest
	}
	path = hostdir.Expand(path)
	for dir := filepath.Dir(path); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved == g.Root {
			return not + strings.TrimPrefix(path, dir)
		}
	}
	return pattern
}

// hold notes which file is at a path now, and returns the absolute path.
func (g *Guard) hold(path string) string {
	full := filepath.Join(g.Root, path)
	if _, twice := g.readOnly[path]; !twice {
		g.readOnly[path] = hostdir.Hold(full)
	}
	return full
}

// Close releases the files that are held.
func (g *Guard) Close() {
	for _, file := range g.readOnly {
		_ = file.Close()
	}
}

// IsHidden reports whether the survey has hidden a path below the root.
func (g *Guard) IsHidden(path string) bool {
	return g.hidden[path]
}

// markHidden returns the absolute path.
func (g *Guard) markHidden(path string) string {
	g.hidden[path] = true
	return filepath.Join(g.Root, path)
}

// protect makes a run-later entry read-only, and with it whatever it links to in the project.
func (g *Guard) protect(at *place, entry beneath.Entry, found *Survey) {
	path := at.prefix + entry.Name
	if !at.inRunLater && entry.Type&^(fs.ModeDir|fs.ModeSymlink) == 0 {
		found.ReadOnly = append(found.ReadOnly, g.hold(path))
	}
	if entry.Type&fs.ModeSymlink == 0 {
		return
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(g.Root, path))
	if below, inside := strings.CutPrefix(target, g.Root+"/"); inside {
		found.ReadOnly = append(found.ReadOnly, g.hold(below))
	}
}
