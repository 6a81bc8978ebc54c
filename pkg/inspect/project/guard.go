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
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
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
	named []string
	// hidden and readOnly hold each path's file open, so that its inode's number is not used again.
	hidden, readOnly map[string]*os.File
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
	// Worktrees are the linked ones of its repositories. Git prunes any whose .git it cannot find, index and all.
	Worktrees []string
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
	found := Survey{StandIns: map[string]string{}}
	g.hidden, g.readOnly = map[string]*os.File{}, map[string]*os.File{}
	g.hide = gitignore.New("")
	for _, pattern := range g.Hide {
		g.hide.AddPatterns([]byte(g.anchor(pattern)), "")
	}
	if g.Writable {
		g.named = g.namedByGit()
	}
	w := walk{guard: g, closed: func(path string) { found.Hide = append(found.Hide, g.hold(g.hidden, path)) }}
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
		if tree := worktreeOf(gitDir); tree != "" {
			found.Worktrees = append(found.Worktrees, tree)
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
	path = expand(path)
	for dir := filepath.Dir(path); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved == g.Root {
			return not + strings.TrimPrefix(path, dir)
		}
	}
	return pattern
}

// hold notes which file is at a path now, and returns the absolute path.
func (g *Guard) hold(held map[string]*os.File, path string) string {
	full := filepath.Join(g.Root, path)
	if _, twice := held[path]; !twice {
		held[path] = nil
		if fd, err := sandbox.OpenPath(full); err == nil {
			held[path] = os.NewFile(uintptr(fd), full)
		}
	}
	return full
}

// replaced reports whether another file has taken the place of one that is held. That removes the mount on it.
func replaced(held *os.File) bool {
	if held == nil {
		return false
	}
	then, closed := held.Stat()
	now, err := os.Lstat(held.Name())
	return closed == nil && err == nil && !os.SameFile(then, now)
}

// Exposed returns a hidden file that the host has replaced since the survey, and that the sandbox could now read.
func (g *Guard) Exposed() string {
	for _, held := range g.hidden {
		if g.Mounted && replaced(held) {
			return held.Name()
		}
	}
	return ""
}

// Close releases the files that are held.
func (g *Guard) Close() {
	for _, held := range []map[string]*os.File{g.hidden, g.readOnly} {
		for _, file := range held {
			_ = file.Close()
		}
	}
}

// IsHidden reports whether the survey has hidden a path below the root.
func (g *Guard) IsHidden(path string) bool {
	_, hidden := g.hidden[path]
	return hidden
}

// protect makes a run-later entry read-only, and with it whatever it links to in the project.
func (g *Guard) protect(at *place, entry beneath.Entry, found *Survey) {
	path := at.prefix + entry.Name
	if !at.inRunLater && entry.Type&^(fs.ModeDir|fs.ModeSymlink) == 0 {
		found.ReadOnly = append(found.ReadOnly, g.hold(g.readOnly, path))
	}
	if entry.Type&fs.ModeSymlink == 0 {
		return
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(g.Root, path))
	if below, inside := strings.CutPrefix(target, g.Root+"/"); inside {
		found.ReadOnly = append(found.ReadOnly, g.hold(g.readOnly, below))
	}
}
