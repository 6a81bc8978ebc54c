package project

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/git-pkgs/gitignore"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/listings"
	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const (
	maxEntries = 5_000_000
	// maxPath leaves room, within PATH_MAX, for a last name.
	maxPath = 3800
)

func has(entries []beneath.Entry, name string) bool {
	_, found := slices.BinarySearchFunc(entries, name, func(e beneath.Entry, name string) int { return strings.Compare(e.Name, name) })
	return found
}

// place is a directory that a walk is in.
type place struct {
	dir *beneath.Dir
	// prefix is its path below the root, with a final slash.
	prefix, name string
	// repository is the prefix of the working tree that it lies in.
	repository string
	isGit      bool
	// These apply to everything below such a directory.
	inPackages, inBuilt, inGit bool
	// ignored has git's rules for this directory, once they have been needed.
	ignored *gitignore.Matcher
}

// walk goes through all of a tree, ignored files and .git included: secrets are found just there.
// It visits several directories at once.
type walk struct {
	root     string
	listings *listings.Memory
	// visit returns whether to enter a directory.
	visit func(at *place, entry beneath.Entry) bool
	// closed is called for a directory that the user can open only after a chmod, or not at all.
	closed func(path string)
	// gitDir, if set, is called for each directory that git would treat as a git directory.
	gitDir func(path string)
	// lookout, if any, is told of each directory.
	lookout *lookout

	team    *parallel.Team
	count   atomic.Int64
	failure atomic.Pointer[error]
}

func (w *walk) run() error {
	root, err := beneath.Open(w.root, beneath.Reading)
	if err != nil {
		return err
	}
	w.withTeam(func() { w.directory(place{dir: root, name: filepath.Base(w.root)}) })
	return w.err()
}

// withTeam returns once every directory that start leads to has been visited.
func (w *walk) withTeam(start func()) {
	parallel.Tree(func(team *parallel.Team) {
		w.team = team
		start()
	})
}

// fail keeps the first error. No directory is entered after that.
func (w *walk) fail(err error) { w.failure.CompareAndSwap(nil, &err) }

func (w *walk) err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// directory closes the directory when it is done.
func (w *walk) directory(at place) {
	defer at.dir.Close()
	var watch int32
	if w.lookout != nil {
		watch = w.lookout.watch(at)
	}
	entries, err := w.listings.List(at.dir)
	if err != nil && !beneath.Gone(err) {
		w.fail(err)
		return
	}
	if w.count.Add(int64(len(entries))) > maxEntries {
		w.fail(fault.New(fault.TooLarge, "%s holds more than %d files, too many to search for secrets", w.root, maxEntries).Hint("grant a narrower directory"))
		return
	}
	// git recognises its directory by the content, whatever the name.
	at.isGit = at.name == ".git" || has(entries, "HEAD") && (has(entries, "commondir") || has(entries, "objects") && has(entries, "refs"))
	if at.isGit && w.gitDir != nil {
		w.gitDir(filepath.Join(w.root, at.prefix))
	}
	if has(entries, ".git") {
		at.repository = at.prefix
	}
	at.inGit, at.inBuilt = at.inGit || at.isGit, at.inBuilt || at.prefix != "" && isBuilt(at.name, entries)
	if w.lookout != nil {
		w.lookout.note(at, watch, len(entries))
	}
	for _, entry := range entries {
		if w.visit(&at, entry) && entry.Type.IsDir() && w.err() == nil {
			w.enter(at, entry.Name)
		}
	}
}

func (w *walk) enter(at place, name string) {
	path := at.prefix + name
	if len(w.root)+len(path) > maxPath {
		w.closed(path)
		return
	}
	dir, err := w.listings.Enter(at.dir, name)
	switch {
	case beneath.Gone(err):
	case errors.Is(err, fs.ErrPermission):
		w.closed(path)
	case err != nil:
		w.fail(&fs.PathError{Op: "open", Path: filepath.Join(w.root, path), Err: err})
	default:
		if dir.Stat.Mode&0o100 == 0 {
			w.closed(path)
		}
		at.dir, at.prefix, at.name, at.inPackages, at.ignored = dir, path+"/", name, at.inPackages || runlater.IsPackages(name), nil
		w.team.Add(func() { w.directory(at) })
	}
}

func isPackagesOrGit(name string) bool { return name == ".git" || runlater.IsPackages(name) }
