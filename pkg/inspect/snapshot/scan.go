package snapshot

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/change"
)

// The limits of what is covered.
const (
	// MaxFile is the size of the largest file whose content is kept, and MaxTotal that of all of a tree's.
	MaxFile  = 16 << 20
	MaxTotal = 4 << 30
	// MaxEntries is how many covered entries a tree may have.
	MaxEntries = 1_000_000
)

// Rules say how to scan.
type Rules struct {
	// Store receives the content on both sides of each change. With none, the scan only catches up, and reports nothing.
	Store Store
	// Fresh has a scan that catches up ask again whether each entry is left out. Otherwise what was covered stays so,
	// and editing a .gitignore hides no change.
	Fresh bool
	// Hidden leaves out what must never be read. Tracked covers what git would ignore, had it not been added.
	Hidden, Tracked func(path string) bool
}

type scan struct {
	Rules
	tree    *Tree
	pack    *pack
	ignore  *ignoreFile
	now     int64
	entries int
	// inodes holds those of the last tree, once they are needed.
	inodes  map[uint64]bool
	changes []change.Change
	err     error
}

// Scan looks at the tree, and returns what has changed since anyone last did.
func (t *Tree) Scan(rules Rules) ([]change.Change, error) {
	foreign := t.load()
	s := &scan{Rules: rules, tree: t, now: beneath.Now()}
	s.Fresh = s.Store == "" && (s.Fresh || foreign)
	var err error
	if s.pack, err = t.openPack(s.Store == ""); err != nil {
		return nil, err
	}
	defer s.pack.file.Close()
	if t.top == nil && s.Store != "" {
		// With nothing to compare with, every file would look new, and undoing that would delete it.
		return nil, fault.New(fault.SnapshotMissing, "the earlier snapshot of %s is gone from %s, so its changes cannot be told", t.root, t.cache)
	}
	root, err := beneath.Open(t.root, beneath.Reading)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var excluded []byte
	_ = beneath.At(t.root, ".git/info/exclude", beneath.Reading, func(dir *beneath.Dir, name string) error {
		excluded = patternsIn(dir, name)
		return nil
	})
	s.ignore = &ignoreFile{read: func() []byte { return excluded }}
	top := s.directory(root, "", "", t.top)
	if s.err != nil {
		return nil, s.err
	}
	unsaved := differs(t.top, top)
	if t.top, t.scanned = top, s.now; unsaved {
		if err := t.save(); err != nil {
			t.top = nil
			return nil, err
		}
	}
	return s.changes, nil
}

// differs overlooks what only spares a later scan some reading, and so is not worth saving the index for.
func differs(a, b *node) bool {
	return a != b && (a == nil || a.name != b.name || a.State != b.State || a.offset != b.offset ||
		!slices.EqualFunc(a.children, b.children, func(a, b *node) bool { return !differs(a, b) }))
}

// Current reports whether the last scan was this Tree's own.
func (t *Tree) Current() bool {
	foreign := t.load()
	if foreign {
		t.top = nil // the next scan is to know too
	}
	return !foreign
}

func (s *scan) leftOut(path string, isDir bool) bool {
	return s.Hidden != nil && s.Hidden(path) || s.ignore.ignores(path, isDir) && (s.Tracked == nil || !s.Tracked(path))
}

func find(nodes []*node, name string) *node {
	if at, found := slices.BinarySearchFunc(nodes, name, func(n *node, name string) int { return strings.Compare(n.name, name) }); found {
		return nodes[at]
	}
	return nil
}

// directory returns old itself if nothing in it has changed. The prefix is its path, with a final slash.
func (s *scan) directory(dir *beneath.Dir, name, prefix string, old *node) *node {
	n := &node{name: name, State: stateOf(&dir.Stat), inode: dir.Stat.Ino, stamp: beneath.Stamp(&dir.Stat, s.now)}
	var known []*node
	if old != nil {
		known = old.children
	}
	listing := known
	if !unchanged(old, &dir.Stat) {
		entries, err := dir.List()
		s.fail(prefix, err)
		listing = make([]*node, 0, len(entries))
		for _, entry := range entries {
			if entry.Name != ".git" {
				listing = append(listing, &node{name: entry.Name})
			}
		}
	}
	if find(listing, ".gitignore") != nil {
		s.ignore = &ignoreFile{outer: s.ignore, prefix: prefix, read: sync.OnceValue(func() []byte { return patternsIn(dir, ".gitignore") })}
		defer func() { s.ignore = s.ignore.outer }()
	}
	n.children = make([]*node, 0, len(listing))
	rest := known
	for _, listed := range listing {
		for ; len(rest) > 0 && rest[0].name < listed.name; rest = rest[1:] {
			s.report(dir, prefix, rest[0], nil)
		}
		var was *node
		if len(rest) > 0 && rest[0].name == listed.name {
			was, rest = rest[0], rest[1:]
		}
		if is := s.entry(dir, prefix, listed.name, was); is != nil {
			n.children = append(n.children, is)
		}
	}
	for _, gone := range rest {
		s.report(dir, prefix, gone, nil)
	}
	if old != nil && old.State == n.State && old.stamp == n.stamp && old.inode == n.inode && slices.Equal(known, n.children) {
		return old
	}
	return n
}

func unchanged(old *node, stat *unix.Stat_t) bool {
	return old != nil && old.stamp != 0 && old.stamp == stat.Ctim.Nano() && old.inode == stat.Ino && old.Mode == stat.Mode &&
		(old.IsDir() || old.Size == stat.Size)
}

// entry returns what is at a name now, or nil.
func (s *scan) entry(dir *beneath.Dir, prefix, name string, was *node) *node {
	if s.err != nil || s.Store != "" && was != nil && !was.covered() {
		return was
	}
	var stat unix.Stat_t
	if err := dir.Lstat(name, &stat); beneath.Gone(err) {
		s.report(dir, prefix, was, nil)
		return nil
	} else if err != nil {
		return s.unreadable(prefix, name, was, err)
	}
	isDir := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if (s.Fresh || !was.covered()) && s.leftOut(prefix+name, isDir) {
		if was == nil || was.covered() {
			return &node{name: name}
		}
		return was
	}
	if s.entries++; s.entries > MaxEntries {
		s.err = fault.New(fault.TooLarge, "%s holds more than %d files to record", s.tree.root, MaxEntries).Hint("grant less, or list some in .gitignore")
	}
	var is *node
	switch {
	case isDir:
		inner, err := dir.Enter(name, beneath.Reading)
		if err != nil {
			return s.unreadable(prefix, name, was, err)
		}
		is = s.directory(inner, name, prefix+name+"/", was)
		inner.Close()
	case unchanged(was, &stat):
		return was
	default:
		is = s.file(dir, name, &stat, was)
	}
	if is != was {
		s.report(dir, prefix, was, is)
	}
	return is
}

// unreadable keeps what was known: an entry that cannot be seen must look neither deleted now nor new later.
func (s *scan) unreadable(prefix, name string, was *node, err error) *node {
	if !errors.Is(err, fs.ErrPermission) {
		s.fail(prefix+name, err)
	}
	return cmp.Or(was, &node{name: name})
}

func (s *scan) fail(path string, err error) {
	if s.err == nil && err != nil && !beneath.Gone(err) {
		s.err = &fs.PathError{Op: "record", Path: s.tree.root + "/" + path, Err: err}
	}
}

func stateOf(stat *unix.Stat_t) change.State {
	return change.State{Mode: stat.Mode, UID: stat.Uid, GID: stat.Gid}
}

// read gives the state of an entry, and its content if that is at most limit.
func read(dir *beneath.Dir, name string, stat *unix.Stat_t, limit int64) (state change.State, content []byte) {
	var err error
	switch state = stateOf(stat); {
	case state.IsLink():
		content, err = dir.Readlink(name)
	case !state.IsFile():
		return state, nil
	case stat.Size > limit:
		err = unix.EFBIG
	default:
		content, err = dir.Read(name, limit)
	}
	if err != nil {
		state.Size, state.Modified = stat.Size, stat.Mtim.Nano()
		return state, nil
	}
	state.Size, state.Sum = int64(len(content)), sum(content)
	return state, content
}

func (s *scan) file(dir *beneath.Dir, name string, stat *unix.Stat_t, was *node) *node {
	limit := min(MaxFile, MaxTotal-s.pack.live)
	if was != nil && was.Sum != "" {
		limit = max(limit, was.Size)
	} else if was != nil && was.IsFile() && was.Size == stat.Size && was.Modified == stat.Mtim.Nano() && s.Store != "" {
		limit = -1 // reading it at last would look like a change
	}
	state, content := read(dir, name, stat, limit)
	n := &node{name: name, State: state, inode: stat.Ino, stamp: beneath.Stamp(stat, s.now)}
	if was != nil && was.Sum == n.Sum {
		n.offset = was.offset
	} else if n.Sum != "" {
		var err error
		n.offset, err = s.pack.add(content)
		s.err = cmp.Or(s.err, err)
	}
	return n
}
