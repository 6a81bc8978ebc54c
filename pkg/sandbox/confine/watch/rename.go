package watch

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// moving is an entry that a rename takes from one path to another.
type moving struct {
	// from has no directory open, and to has only a path.
	from, to place
	entry    journal.Entry
	own      bool
}

func (r *request) rename(fromArg, toArg pathArg, flags uint) error {
	from, fromErr := r.entry(fromArg)
	to, toErr := r.entry(toArg)
	if fromErr == nil && r.repeatsCovered(from) {
		r.covered = nil
		return r.remove(fromArg, 0)
	}
	if err := r.bothOrNeither(fromErr, toErr); err != nil {
		return err
	}
	exchange := flags&unix.RENAME_EXCHANGE != 0
	rename := func() error { return unix.Renameat2(from.dir, from.name+from.slash, to.dir, to.name+to.slash, flags) }
	switch {
	case flags&^(unix.RENAME_EXCHANGE|unix.RENAME_NOREPLACE) != 0:
		return unix.EINVAL
	case !sameTree(from, to) || !from.watched() && (r.holdsTree(from) || r.holdsTree(to)):
		return unix.EXDEV
	case r.replacesSocket(from, to), exchange && r.replacesSocket(to, from):
		return unix.EPERM
	case !from.watched():
		return rename()
	case !from.exists(), exchange && !to.exists():
		return unix.ENOENT
	case to.exists() && flags&unix.RENAME_NOREPLACE != 0:
		return unix.EEXIST
	case from.inode() == to.inode():
		return nil
	case !exchange && to.is(unix.S_IFDIR) && !from.is(unix.S_IFDIR):
		return unix.EISDIR
	case r.refuseIfOwnSettings(from) != nil, exchange && r.refuseIfOwnSettings(to) != nil:
		return unix.EPERM
	case !exchange && from.is(unix.S_IFREG) && r.kindAt(to, 0) != runlater.Inert:
		return r.renameVetted(from, to)
	}
	moves, err := r.movesOf(from, to)
	if exchange && err == nil {
		var back []moving
		back, err = r.movesOf(to, from)
		moves = append(moves, back...)
	}
	if err != nil {
		return err
	}
	return r.move(moves, to, exchange, rename)
}

// bothOrNeither returns the error of a call with two paths. In an Unsafe sandbox, Landlock would not stop the call. So there the
// kernel gets it only if neither path is the supervisor's.
func (r *request) bothOrNeither(first, second error) error {
	if r.mode == sandbox.Unsafe && (first == nil && errors.Is(second, errElsewhere) || second == nil && errors.Is(first, errElsewhere)) {
		return unix.EXDEV
	}
	if first != nil {
		return first
	}
	return second
}

func (s *Supervisor) holdsTree(p *place) bool {
	for i := range s.trees {
		if sandbox.Within(s.trees[i].Root, p.path) {
			return true
		}
	}
	return false
}

// movesOf lists all that a rename would move, and refuses if any of it is not allowed at its new path.
func (r *request) movesOf(from, to *place) ([]moving, error) {
	if err := r.admit(from, to); err != nil {
		return nil, err
	}
	var moves []moving
	add := func(rest string, stat *unix.Stat_t, target string) {
		m := moving{
			from: place{tree: from.tree, path: from.path + rest, below: from.below + rest, stat: *stat},
			to:   place{tree: to.tree, path: to.path + rest, below: to.below + rest},
		}
		m.entry, m.own = entryAt(journal.Found, &m.from), r.isOwn(&m.from)
		m.entry.Text = target
		moves = append(moves, m)
	}
	add("", &from.stat, entryAt(0, from).Text)
	if from.is(unix.S_IFDIR) {
		if err := below(from.path, add); err != nil {
			return nil, err
		}
	}
	before := r.headsIn(from.tree)
	after := func(dir string) bool {
		if sandbox.Within(dir, to.below) {
			dir = from.below + dir[len(to.below):]
		}
		return before(dir)
	}
	// A checked file can refer to one that has already passed. That one must then be checked again.
	for ways := -1; ways != len(r.trees[from.tree].Ways); {
		ways = len(r.trees[from.tree].Ways)
		for i := range moves {
			// A link that is moved on its own has already been checked by admit.
			if m := &moves[i]; !m.from.is(unix.S_IFDIR) && (i > 0 || !m.from.is(unix.S_IFLNK)) {
				if err := r.admitMoved(m, m.to.below[len(to.below):], before, after); err != nil {
					return nil, err
				}
			}
		}
	}
	return moves, nil
}

// below visits everything in a directory tree. It passes each path relative to the directory, with a slash in front.
func below(full string, visit func(rest string, stat *unix.Stat_t, target string)) error {
	var walk func(dir *beneath.Dir, prefix string) error
	walk = func(dir *beneath.Dir, prefix string) error {
		defer dir.Close()
		entries, err := dir.List()
		for i := 0; err == nil && i < len(entries); i++ {
			name := entries[i].Name
			var stat unix.Stat_t
			var target []byte
			if err = dir.Lstat(name, &stat); err == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
				target, err = dir.Readlink(name)
			}
			if err == unix.ENOENT { //nolint:errorlint // the user has just removed it
				err = nil
				continue
			} else if err != nil {
				break
			}
			if visit(prefix+"/"+name, &stat, string(target)); stat.Mode&unix.S_IFMT == unix.S_IFDIR {
				var inner *beneath.Dir
				if inner, err = dir.Enter(name, beneath.Reading); err == nil {
					err = walk(inner, prefix+"/"+name)
				}
			}
		}
		return err
	}
	top, err := beneath.Open(full, beneath.Reading)
	if err != nil {
		return err
	}
	return walk(top, "")
}

// admitMoved lets a file that the host runs move along with its directory. It refuses a move that would turn another file into
// such a file. rest is the file's path within what is moved.
func (r *request) admitMoved(m *moving, rest string, before, after func(string) bool) error {
	rules, kind := &r.trees[m.from.tree], typeOf(m.from.stat.Mode)
	was, is := rules.Of(m.from.below, kind, before), rules.Of(m.to.below, kind, after)
	switch {
	case m.from.is(unix.S_IFLNK) && runlater.LeavesGit(m.to.path, m.entry.Text) && !runlater.LeavesGit(m.from.path, m.entry.Text):
		return r.refuse(&m.to, runsAutomatically)
	case is == runlater.Inert:
		return nil
	case was != is || m.from.is(unix.S_IFLNK) && strings.Contains(m.entry.Text, "/") || path.Base(m.from.path) != path.Base(m.to.path):
		return r.refuse(&m.to, runsAutomatically)
	case is == runlater.Runs:
		return nil
	}
	content, err := r.content(&m.from)
	switch {
	case err != nil:
		return err
	case is == runlater.GitConfig:
		return r.vet(&m.to, journal.VetMoved, m.from.stat.Mode, content)
	case string(content) == "../..\n" && path.Base(rest) == "commondir" && strings.HasSuffix(path.Dir(path.Dir(rest)), "/worktrees"):
		return nil // the directory that it leads to moves along
	}
	return r.vet(&m.to, journal.VetGitPointer, m.from.stat.Mode, content)
}

// move renames, and writes the journal entries before and after for every path that it empties or fills.
func (r *request) move(moves []moving, to *place, exchange bool, rename func() error) error {
	replacesOwn := r.isOwn(to)
	if !exchange {
		if err := r.found(to, journal.KeepUnlinked); err != nil {
			return err
		}
	}
	sources := map[string]bool{}
	for i := range moves {
		m := &moves[i]
		if sources[m.from.path] = true; m.from.is(unix.S_IFLNK) {
			r.foundLink(&m.from, m.entry)
		} else {
			_ = r.found(&m.from, intact) // found can fail only when it saves a copy
		}
	}
	for i := range moves {
		if m := &moves[i]; !sources[m.to.path] && m.to.path != to.path {
			_ = r.found(&m.to, intact)
		}
	}
	err := r.log.flush()
	if err == nil {
		err = rename()
	}
	leave := func(p *place, entry journal.Entry, own bool, file inode) {
		entry.Kind, entry.Tree, entry.Path = journal.Left, p.tree, p.below
		if r.known[p.path] == nil {
			r.known[p.path] = &touched{tree: p.tree, below: p.below}
		}
		r.attach(p.path, r.writers.byInode[file])
		r.left(p.path, entry, own)
	}
	for i := range moves {
		if m := &moves[i]; err == nil {
			leave(&m.from, journal.Entry{}, false, inode{})
		} else if !sources[m.to.path] && m.to.path != to.path {
			leave(&m.to, journal.Entry{}, false, inode{})
		}
	}
	for i := range moves {
		if m := &moves[i]; err == nil {
			leave(&m.to, m.entry, m.own, m.from.inode())
		} else {
			leave(&m.from, m.entry, m.own, m.from.inode())
		}
	}
	if err != nil && !exchange {
		leave(to, entryAt(0, to), replacesOwn, to.inode())
	}
	return err
}

// foundLink is like found, for a link whose target has already been read.
func (s *Supervisor) foundLink(p *place, entry journal.Entry) {
	s.known[p.path] = &touched{tree: p.tree, below: p.below}
	s.log.add(entry)
}
