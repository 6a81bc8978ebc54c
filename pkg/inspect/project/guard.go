// Package project examines a host directory that is lent to an agent, which is called a survey. It finds the files that must
// stay hidden. It also finds the files that the host would run, beyond the names that pkg/sandbox/runlater knows.
//
//	found, err := (&project.Guard{Root: root, Writable: true}).Survey()
//
// It never runs git, and reads the directory only through pkg/base/beneath.
package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/listings"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const (
	// maxSettings is the most that is read of a file of settings.
	maxSettings = 1 << 20
	// maxHidden limits the mounts for one lent directory, since each hidden file takes one.
	maxHidden       = 2000
	maxEnvironments = 200
)

// Guard surveys one directory.
type Guard struct {
	// Root is a path with no links in it.
	Root     string
	Writable bool
	// Hide holds patterns in the syntax of .gitignore, which go after the default ones.
	Hide []string
	// Peers are the other directories that are guarded along with this one.
	Peers []*Guard
	// Cache, if set, is a directory in which to remember listings, and the files that hold no secret.
	Cache string
	// Watch prepares for LookAgain.
	Watch bool

	hide    *gitignore.Matcher
	rules   runlater.Rules
	indexes sync.Map
	clean   *cleanFiles
	lookout *lookout

	// noting is held to change hidden, or the Survey that is being made.
	noting sync.Mutex
	hidden map[string]bool

	learning sync.Mutex
	// known are the secret values that were found, and fresh those that Learnt has yet to return.
	known map[string]bool
	fresh []string
}

// Survey is what a sandbox must do to a directory. Its paths are absolute.
type Survey struct {
	Hide []string
	// Named and Ways are those of runlater.Rules.
	Named, Ways []string
	// StandIns maps a file to the text that is seen in its place.
	StandIns map[string]string
	// Untracked and Tracked are the hidden files that git must not add and must not see as changed, each as a
	// path in its repository.
	Untracked, Tracked []string
	// Worktrees maps a git directory to the linked worktree that it claims.
	Worktrees map[string]string
	// Marks are the names of the files that show which tools the directory uses. Environments are its virtual environments.
	Marks, Environments []string
	// HasSockets says that a Unix socket lies there.
	HasSockets bool
}

// Survey searches the directory as the run starts.
func (g *Guard) Survey() (Survey, error) {
	found := Survey{StandIns: map[string]string{}, Worktrees: map[string]string{}}
	g.hidden, g.hide, g.rules = map[string]bool{}, gitignore.New(""), runlater.Rules{Root: g.Root}
	g.known, g.clean = map[string]bool{}, loadCleanFiles(g.cacheFile("clean"))
	if g.Watch {
		g.lookout = newLookout()
	}
	for _, pattern := range g.Hide {
		g.hide.AddPatterns([]byte(g.anchor(pattern)), "")
	}
	if g.Writable {
		g.rules.Named = g.namedByGit()
	}
	for _, path := range g.rules.Named {
		found.Named = append(found.Named, filepath.Join(g.Root, path))
	}
	w := g.surveyWalk(&found)
	if err := w.run(); err != nil {
		return found, err
	}
	g.clean.save(g.cacheFile("clean"))
	w.listings.Save()
	if len(g.hidden) > maxHidden {
		return found, fault.New(fault.TooLarge, "%s has more than %d files to hide", g.Root, maxHidden).
			Hint("hide whole directories, or grant a narrower one")
	}
	// The order in which they were found differs from run to run.
	for _, paths := range [][]string{found.Hide, found.Named, found.Ways, found.Untracked, found.Tracked, found.Marks, found.Environments} {
		slices.Sort(paths)
	}
	found.Environments = found.Environments[:min(len(found.Environments), maxEnvironments)]
	return found, nil
}

func (g *Guard) surveyWalk(found *Survey) *walk {
	w := &walk{root: g.Root, listings: listings.Load(g.cacheFile("listings")), lookout: g.lookout}
	w.closed = func(path string) {
		g.note(func() { found.Hide = append(found.Hide, g.markHidden(path)) })
	}
	w.gitDir = func(path string) {
		if tree, _ := claimedTree(path); tree != "" && g.Writable {
			g.note(func() { found.Worktrees[path] = tree })
		}
	}
	w.visit = func(at *place, entry beneath.Entry) (enter bool) {
		if g.conceal(at, entry, found) && entry.Type.IsDir() {
			return false
		}
		if entry.Type&fs.ModeSocket != 0 && !at.inGit {
			g.note(func() { found.HasSockets = true })
		}
		if !at.inPackages && !at.inGit && devtools.IsMark(entry.Name) {
			g.note(func() { g.noteMark(at, entry.Name, found) })
		}
		if g.Writable && mayLead(at, entry) {
			g.note(func() { g.follow(at, entry, found) })
		}
		if entry.Type.IsDir() {
			g.note(func() { enter = len(g.hidden) <= maxHidden })
		}
		return enter
	}
	return w
}

func (g *Guard) note(change func()) {
	g.noting.Lock()
	defer g.noting.Unlock()
	change()
}

// cacheFile is empty if nothing is to be remembered.
func (g *Guard) cacheFile(name string) string {
	if g.Cache == "" {
		return ""
	}
	return filepath.Join(g.Cache, name)
}

func (g *Guard) noteMark(at *place, name string, found *Survey) {
	if !slices.Contains(found.Marks, name) {
		found.Marks = append(found.Marks, name)
	}
	if name == devtools.VenvMark && at.prefix != "" {
		found.Environments = append(found.Environments, filepath.Join(g.Root, at.prefix))
	}
}

// anchor converts a pattern that is written as a path: absolute, or starting with ./ or ~/.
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

func (g *Guard) isHidden(path string) (hidden bool) {
	g.note(func() { hidden = g.hidden[path] })
	return hidden
}

// markHidden returns the absolute path.
func (g *Guard) markHidden(path string) string {
	g.hidden[path] = true
	return filepath.Join(g.Root, path)
}

// mayLead is false for most entries, in which follow would find nothing.
func mayLead(at *place, entry beneath.Entry) bool {
	return at.isGit || entry.Type&fs.ModeSymlink != 0 || entry.Name[0] == '.' && runlater.Fold(entry.Name) == ".git"
}

// follow records where an entry leads, if it is one of git's pointer files, git's settings, or a link that the host acts on.
func (g *Guard) follow(at *place, entry beneath.Entry, found *Survey) {
	dir := filepath.Join(g.Root, at.prefix)
	if entry.Type.IsRegular() && (runlater.Fold(entry.Name) == ".git" || at.isGit && runlater.Fold(entry.Name) == "commondir") {
		pointer, _ := at.dir.Read(entry.Name, 4096)
		found.Ways = append(found.Ways, resolvedFrom(dir, strings.TrimPrefix(strings.TrimSpace(string(pointer)), gitDirPrefix)))
	}
	if entry.Type.IsRegular() && at.isGit && runlater.IsGitConfig(entry.Name) {
		config, _ := at.dir.Read(entry.Name, maxSettings)
		found.Ways = append(found.Ways, GitDestinations(dir, config)...)
	}
	if entry.Type&fs.ModeSymlink == 0 || g.rules.Of(at.prefix+entry.Name, entry.Type, g.hasHead) == runlater.Inert {
		return
	}
	// Each link of a chain counts, and so does an end that does not exist yet.
	const maxLinks = 40
	for path, count := filepath.Join(dir, entry.Name), 0; count < maxLinks; count++ {
		target, err := os.Readlink(path)
		if err != nil {
			return
		}
		target = resolvedFrom(filepath.Dir(path), target)
		path = filepath.Join(hostdir.Real(filepath.Dir(target)), filepath.Base(target))
		found.Named = append(found.Named, target, path)
	}
}

func resolvedFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (g *Guard) hasHead(dir string) bool {
	_, err := os.Lstat(filepath.Join(g.Root, dir, "HEAD"))
	return err == nil
}
