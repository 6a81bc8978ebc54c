package repository

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// Adapted is the part of some changes that can be applied without harm to any repository.
type Adapted struct {
	// Changes are ready for snapshot.Prepare.
	Changes []change.Change
	// Left says what is left alone in the repositories.
	Left []snapshot.Left
	// Kept are the changes that would have removed a git object. The object is now saved in the store, since git may prune it
	// before a redo.
	Kept []change.Change
	// Optional has the directories, by absolute path, whose removal may fail without being reported.
	Optional map[string]bool
}

// Options adjust Adapt.
type Options struct {
	// Undoing means that the changes are the reverse of a turn's. Force includes changes that may be the user's own.
	Undoing, Force bool
	// Settled reports whether a change that passes through has been made already, and is to be dropped.
	Settled func(change.Change) bool
}

// Adapt fits changes to what has happened in their git directories since. It treats each git directory as a whole. A branch is
// moved back only if nothing has been built on it. HEAD and the index follow their branch, and no object is removed. Changes
// outside git directories, and to git's settings, pass through unchanged.
func Adapt(store snapshot.Store, changes []change.Change, options Options) (Adapted, error) {
	dirs, others := split(store, changes)
	result := Adapted{Changes: slices.DeleteFunc(others, options.Settled), Optional: map[string]bool{}}
	var staying []adapter
	for _, g := range dirs {
		switch a := (adapter{g, &result, options}); {
		case g.doubt() != "" && !options.Force:
			result.Left = append(result.Left, snapshot.Left{Dir: g.root, Path: g.dir, Why: g.doubt().Why(), Forcible: true})
		case g.ends(".").Kind == change.Deleted:
			a.removeWhole(dirs)
		default:
			staying = append(staying, a)
		}
	}
	moving := map[change.Version]bool{}
	for _, c := range result.Changes {
		moving[c.Before.Version()] = true
	}
	for _, a := range staying {
		if err := a.adapt(moving); err != nil {
			return result, err
		}
	}
	return result, nil
}

type adapter struct {
	*gitDir
	result *Adapted
	Options
}

func (a adapter) pass(changes ...change.Change) {
	a.result.Changes = append(a.result.Changes, changes...)
}

func (a adapter) leave(path, why string) {
	a.result.Left = append(a.result.Left, snapshot.Left{Dir: a.root, Path: filepath.Join(a.dir, path), Why: why})
}

func (a adapter) write(path, content string) error {
	c, err := a.rewrite(path, content)
	a.pass(c)
	return err
}

// removeWhole removes a repository with its objects, unless someone has changed it since.
func (a adapter) removeWhole(all []*gitDir) {
	top := filepath.Join(a.root, a.dir)
	var removals []change.Change
	used, stagedKnown := false, false
	for path := range a.chains {
		c := a.ends(path)
		switch kind, _ := partOf(path); {
		case kind == object && c.Before.IsFile():
			used = used || !a.look(path).Exists() && a.hasNewPack()
		case path == "index":
			recorded, found := a.store.Side(c, c.Before, MaxIndex)
			used, stagedKnown = used || found && a.look(path).Exists() && !sameIndex(recorded, []byte(a.read(path))), found
		}
	}
	_ = filepath.WalkDir(top, func(full string, entry fs.DirEntry, err error) error {
		path, _ := filepath.Rel(top, full)
		owner := a.gitDir
		for _, inner := range all { // a submodule's
			if rest, below := strings.CutPrefix(full+"/", filepath.Join(inner.root, inner.dir)+"/"); below && len(inner.dir) > len(owner.dir) {
				owner, path = inner, filepath.Clean(rest)
			}
		}
		now, recorded := owner.look(path), owner.ends(path)
		switch kind, _ := partOf(path); {
		case err != nil || !now.Exists():
			return nil
		case kind == object && recorded.Before.Exists() && now.Size == recorded.Before.Size: // git touches an object when it needs it again
		case kind == object && stagedKnown: // a later turn left it, and nothing refers to it
		case kind == scratch && !strings.HasSuffix(path, ".lock") || kind == staging || entry.IsDir() || owner.untouched(path):
		default:
			used = true
			return fs.SkipAll
		}
		if owner == a.gitDir {
			if !a.store.Holds(&now, recorded.Before) {
				recorded.Before = now.State
			}
			removals = append(removals, change.Change{Dir: a.root, Path: filepath.Join(a.dir, path)}.Between(recorded.Before, change.State{}))
		}
		return nil
	})
	if used {
		a.leave(".", "the repository has been used since, so all of it is left alone")
	} else {
		a.pass(removals...)
	}
}

// hasNewPack reports whether git has packed objects since. Removing that pack would lose them.
func (a adapter) hasNewPack() bool {
	packs, _ := os.ReadDir(filepath.Join(a.abs(), "objects/pack"))
	return slices.ContainsFunc(packs, func(pack fs.DirEntry) bool { return a.chains["objects/pack/"+pack.Name()] == nil })
}

// adapt deals with a repository that stays, or comes back. Moving has the files that leave other paths.
func (a adapter) adapt(moving map[change.Version]bool) error {
	restorable := func(s change.State) bool { return s.Kept() || s.Inode != 0 && moving[s.Version()] }
	gone := !a.look(".").Exists()
	if gone && a.chains["."] == nil {
		a.leave(".", "the repository has been removed since")
		return nil
	}
	restored := map[string]bool{}
	for path := range a.chains {
		c := a.ends(path)
		switch kind, _ := partOf(path); {
		case c.After.Expired && kind != staging && !a.holds(path, c.After):
			a.leave(".", snapshot.Expired)
			return nil
		case gone && !restorable(c.After):
			a.leave(".", "some of its files have no saved copy, or are in a repository that is left alone")
			return nil
		case kind == object && c.Kind == change.Added && restorable(c.After) && !a.look(path).Exists():
			restored[path] = true
		}
	}
	v := a.judge(restored, a.Undoing)
	for _, ref := range slices.Sorted(maps.Keys(v.why)) {
		a.leave(ref, v.why[ref])
		if kind, head := partOf(ref); kind == checkout && !a.Force {
			a.holdSwitchedFiles(head)
		}
	}
	err := a.moveRefs(v)
	for _, path := range a.paths() {
		err = cmp.Or(err, a.adaptPath(path, v, restored[path]))
	}
	return err
}

func (a adapter) adaptPath(path string, v verdict, restored bool) error {
	c := a.ends(path)
	switch kind, head := partOf(path); {
	case kind == object && c.Kind == change.Deleted:
		return a.keepObject(path, c)
	case kind == object && c.Kind == change.Added:
		if restored {
			a.pass(c)
		}
	case kind == object || kind == scratch:
		if a.untouched(path) && c.After.Kept() {
			a.pass(c)
		}
	case kind == checkout && v.stays[head+"HEAD"]:
	case a.isDir(path):
		a.result.Optional[c.Abs()] = true
		a.pass(a.chains[path]...)
	case kind == setting:
		a.pass(slices.DeleteFunc(a.chains[path], a.Settled)...)
	case kind == checkout:
		a.pass(a.chains[path]...)
	case kind == staging && !v.stays[head+"HEAD"]:
		if err := a.awaitGit(path); err != nil {
			return err
		}
		return a.adaptIndex(path)
	case kind == reflog && !v.stays[strings.Replace(path, head+"logs/", head, 1)]:
		return a.adaptLog(path)
	}
	return nil
}

func (a adapter) keepObject(path string, c change.Change) error {
	now := a.look(path)
	if c.Before.Kept() || !now.IsFile() || now.Size != c.Before.Size {
		return nil
	}
	kept, err := a.store.KeepPresent(now, c.Before, true)
	a.result.Kept = append(a.result.Kept, c.Between(kept, c.After))
	return err
}

// moveRefs restores the original files of the refs if it can. Otherwise it sets the refs one by one.
func (a adapter) moveRefs(v verdict) error {
	var files []change.Change
	exact := len(v.stays) == 0
	for _, path := range a.paths() {
		if kind, _ := partOf(path); kind == reference && !a.isDir(path) {
			files, exact = append(files, a.ends(path)), exact && a.untouched(path)
		}
	}
	if exact && a.givesValues(v) {
		a.pass(files...)
		return nil
	}
	var err error
	unpack := map[string]bool{}
	for ref, m := range v.moves {
		switch {
		case v.stays[ref] || v.value(ref) == m.to:
		case m.to != "":
			err = cmp.Or(err, a.write(ref, m.to+"\n"))
		default:
			if v.packed[ref] != "" {
				unpack[ref] = true
			}
			if a.look(ref).IsFile() {
				err = cmp.Or(err, a.write(ref, ""))
			}
		}
	}
	if len(unpack) > 0 {
		err = cmp.Or(err, a.write("packed-refs", withoutRefs(a.read("packed-refs"), unpack)))
	}
	return err
}

// givesValues reports whether restoring the files would move exactly the refs that should move. It may not: a ref with no file
// has its value in packed-refs, and the user may have packed refs since.
func (a adapter) givesValues(v verdict) bool {
	packed := v.packed
	if a.chains["packed-refs"] != nil {
		_, text, _ := a.texts(a.ends("packed-refs"))
		packed = packedRefs(text)
	}
	refs := slices.Concat(slices.Collect(maps.Keys(packed)), slices.Collect(maps.Keys(v.packed)), a.paths())
	return !slices.ContainsFunc(refs, func(ref string) bool {
		if kind, _ := partOf(ref); kind != reference || ref == "packed-refs" || a.chains[ref] == nil && packed[ref] == v.packed[ref] {
			return false
		}
		loose, want := a.read(ref), v.value(ref)
		if a.chains[ref] != nil {
			_, loose, _ = a.texts(a.ends(ref))
		}
		if m, moves := v.moves[ref]; moves {
			want = m.to
		}
		return cmp.Or(strings.TrimSpace(loose), packed[ref]) != want
	})
}

// lockPatience outlasts the git status that an editor runs by itself.
const lockPatience = 2 * time.Second

// awaitGit waits for the user's git to release an index, and fails if it does not. git commit holds the index until its editor
// closes, and would then commit or stage again what has been undone.
func (a adapter) awaitGit(index string) error {
	lock := index + ".lock"
	if !a.look(lock).Exists() || a.untouched(lock) || a.onlyRefreshed(index) { // an untouched lock is the sandbox's, and goes too
		return nil
	}
	for start := time.Now(); a.look(lock).Exists(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > lockPatience {
			return fault.New(fault.StillRunning, "nothing was changed, since git holds %s", filepath.Join(a.abs(), lock)).
				Hint("let git finish or, if none is running, remove that file")
		}
	}
	return nil
}

// adaptIndex leaves as it is each path that the user has staged since.
func (a adapter) adaptIndex(path string) error {
	if a.untouched(path) && (a.ends(path).After.Kept() || !a.ends(path).After.Expired) {
		a.pass(a.ends(path))
		return nil
	}
	if a.onlyRefreshed(path) {
		return nil
	}
	now := []byte(a.read(path))
	staged := now
	for _, c := range a.chains[path] {
		before, after, ok := a.texts(c)
		if ok {
			staged, ok = mergeIndex([]byte(before), staged, []byte(after))
		}
		if !ok && !a.holds(path, a.ends(path).After) {
			a.leave(path, "what is staged has changed since; git status shows it")
		}
		if !ok {
			return nil
		}
	}
	if sameIndex(now, staged) && len(staged) > 0 {
		return nil
	}
	return a.write(path, string(staged))
}

// adaptLog keeps the entries that have been added since.
func (a adapter) adaptLog(path string) error {
	if a.untouched(path) {
		a.pass(a.ends(path))
		return nil
	}
	now := a.read(path)
	text := now
	for _, c := range a.chains[path] {
		before, after, ok := a.texts(c)
		switch since, follows := strings.CutPrefix(text, before); {
		case !ok || len(after) > len(before) && strings.HasPrefix(text, after):
		case follows:
			text = after + since
		case path == "logs/refs/stash" && !strings.HasPrefix(text, after): // this log is the list of stashes
			a.leave(path, "the list of stashes has changed since")
		}
	}
	if text == now {
		return nil
	}
	return a.write(path, text)
}
