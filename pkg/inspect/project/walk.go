package project

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
)

const (
	maxEntries = 5_000_000
	// maxPath leaves room, within PATH_MAX, for a last name.
	maxPath = 3800
)

// listing is a directory as last read. Reading it again is one stat, unless it has changed.
type listing struct {
	inode   uint64
	stamp   int64
	entries []beneath.Entry
	inner   map[string]*listing
}

func (l *listing) has(name string) bool {
	_, found := slices.BinarySearchFunc(l.entries, name, func(e beneath.Entry, name string) int { return strings.Compare(e.Name, name) })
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
	// inPackages and inRunLater hold for all that is below such a directory.
	inPackages, inRunLater bool
}

// walk goes through all of a tree, ignored files and .git included: secrets and hooks are found just there.
type walk struct {
	guard *Guard
	now   int64
	count int
	// visit returns whether to enter a directory.
	visit func(at *place, entry beneath.Entry, runsLater bool) bool
	// closed is told of a directory that the user can open only after a chmod, or not at all.
	closed  func(path string)
	gitDirs []string
}

func (w *walk) run() error {
	root, err := beneath.Open(w.guard.Root, beneath.Reading)
	if err != nil {
		return err
	}
	defer root.Close()
	w.now = beneath.Now()
	return w.directory(place{dir: root, name: filepath.Base(w.guard.Root)}, &w.guard.top)
}

func (w *walk) directory(at place, known *listing) (err error) {
	if stat := &at.dir.Stat; known.stamp == 0 || known.stamp != stat.Ctim.Nano() || known.inode != stat.Ino {
		if known.entries, err = at.dir.List(); err != nil && !beneath.Gone(err) {
			return err
		}
		known.inode, known.stamp = stat.Ino, beneath.Stamp(stat, w.now)
	}
	if w.count += len(known.entries); w.count > maxEntries {
		return fault.New(fault.TooLarge, "%s holds more than %d files, too many to search for secrets", w.guard.Root, maxEntries).Hint("grant a narrower directory")
	}
	// git knows its directory by what is in it, whatever the name.
	at.isGit = at.name == ".git" || known.has("HEAD") && (known.has("commondir") || known.has("objects") && known.has("refs"))
	if at.isGit {
		w.gitDirs = append(w.gitDirs, filepath.Join(w.guard.Root, at.prefix))
	}
	if known.has(".git") {
		at.repository = at.prefix
	}
	for _, entry := range known.entries {
		runs := at.inRunLater || at.isGit && gitRuns(entry.Name) || entry.Name == ".git" && !entry.Type.IsDir() ||
			!at.inPackages && runsLater(at.name, entry.Name, entry.Type) || w.guard.isNamed(at.prefix, entry)
		if w.visit(&at, entry, runs) && entry.Type.IsDir() {
			if err := w.enter(at, entry.Name, runs, known); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walk) enter(at place, name string, runs bool, outer *listing) error {
	path := at.prefix + name
	if len(w.guard.Root)+len(path) > maxPath {
		w.closed(path)
		return nil
	}
	dir, err := at.dir.Enter(name, beneath.Reading)
	switch {
	case beneath.Gone(err):
		return nil
	case errors.Is(err, fs.ErrPermission):
		w.closed(path)
		return nil
	case err != nil:
		return &fs.PathError{Op: "open", Path: filepath.Join(w.guard.Root, path), Err: err}
	}
	defer dir.Close()
	if dir.Stat.Mode&0o100 == 0 {
		w.closed(path)
	}
	known := outer.inner[name]
	if known == nil {
		known = &listing{}
	}
	if w.guard.Writable { // nothing else is walked twice
		if outer.inner == nil {
			outer.inner = map[string]*listing{}
		}
		outer.inner[name] = known
	}
	at.dir, at.prefix, at.name, at.inRunLater, at.inPackages = dir, path+"/", name, runs, at.inPackages || isPackages(name)
	return w.directory(at, known)
}
