package project

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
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
	// These hold for all that is below such a directory.
	inPackages, inBuilt, inGit bool
}

// walk goes through all of a tree, ignored files and .git included: secrets are found just there.
type walk struct {
	root  string
	count int
	// visit returns whether to enter a directory.
	visit func(at *place, entry beneath.Entry) bool
	// closed is told of a directory that the user can open only after a chmod, or not at all.
	closed  func(path string)
	gitDirs []string
	// lookout, if any, is told of each directory.
	lookout *lookout
}

func (w *walk) run() error {
	root, err := beneath.Open(w.root, beneath.Reading)
	if err != nil {
		return err
	}
	defer root.Close()
	return w.directory(place{dir: root, name: filepath.Base(w.root)})
}

func (w *walk) directory(at place) error {
	var watch int32
	if w.lookout != nil {
		watch = w.lookout.watch(at)
	}
	entries, err := at.dir.List()
	if err != nil && !beneath.Gone(err) {
		return err
	}
	if w.count += len(entries); w.count > maxEntries {
		return fault.New(fault.TooLarge, "%s holds more than %d files, too many to search for secrets", w.root, maxEntries).Hint("grant a narrower directory")
	}
	// git knows its directory by what is in it, whatever the name.
	at.isGit = at.name == ".git" || has(entries, "HEAD") && (has(entries, "commondir") || has(entries, "objects") && has(entries, "refs"))
	if at.isGit {
		w.gitDirs = append(w.gitDirs, filepath.Join(w.root, at.prefix))
	}
	if has(entries, ".git") {
		at.repository = at.prefix
	}
	at.inGit, at.inBuilt = at.inGit || at.isGit, at.inBuilt || at.prefix != "" && isBuilt(at.name, entries)
	if w.lookout != nil {
		w.lookout.note(at, watch, len(entries))
	}
	for _, entry := range entries {
		if w.visit(&at, entry) && entry.Type.IsDir() {
			if err := w.enter(at, entry.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walk) enter(at place, name string) error {
	path := at.prefix + name
	if len(w.root)+len(path) > maxPath {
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
		return &fs.PathError{Op: "open", Path: filepath.Join(w.root, path), Err: err}
	}
	defer dir.Close()
	if dir.Stat.Mode&0o100 == 0 {
		w.closed(path)
	}
	at.dir, at.prefix, at.name, at.inPackages = dir, path+"/", name, at.inPackages || runlater.IsPackages(name)
	return w.directory(at)
}

func isPackagesOrGit(name string) bool { return name == ".git" || runlater.IsPackages(name) }
