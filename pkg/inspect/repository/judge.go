package repository

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/change"
)

// verdict says which refs can be moved. A working tree's HEAD counts as a ref, and its index follows it.
type verdict struct {
	*gitDir
	moves  map[string]move
	packed map[string]string
	stays  map[string]bool
	// why explains each ref that is not moved, if the user would expect it to be.
	why map[string]string
}

func (v verdict) value(ref string) string {
	return cmp.Or(strings.TrimSpace(v.read(ref)), v.packed[ref])
}

func (v verdict) hold(ref, why string) {
	if !v.stays[ref] && why != "" {
		v.why[ref] = why
	}
	v.stays[ref] = true
}

func (v verdict) holdRef(ref, because string) {
	switch m, moved := v.moves[ref]; {
	case !moved || v.value(ref) == m.to:
	case m.to == "":
		v.hold(ref, fmt.Sprintf("%s stays, since %s", refName(ref), because))
	default:
		v.hold(ref, fmt.Sprintf("%s keeps its commits, since %s; it would have gone to %s", refName(ref), because, short(m.to)))
	}
}

// judge decides which refs can be moved. restored has the paths of the objects that are about to be restored.
func (g *gitDir) judge(restored map[string]bool, undoing bool) verdict {
	v := verdict{gitDir: g, moves: g.moves(undoing), packed: packedRefs(g.read("packed-refs")), stays: map[string]bool{}, why: map[string]string{}}
	mayLack := !g.look("objects/info/alternates").Exists()
	for path := range restored {
		mayLack = mayLack && !strings.HasSuffix(path, ".idx")
	}
	for ref, m := range v.moves {
		switch now, remote := v.value(ref), strings.HasPrefix(ref, "refs/remotes/"); {
		case now == m.to:
		case remote && (now != m.from || m.shared): // it has only been fetched again
			v.hold(ref, "")
		case remote && undoing && m.from != "" && g.wasPushed(ref):
			v.hold(ref, fmt.Sprintf("a push cannot be undone, so %s stays at %s", refName(ref), short(now)))
		case now != m.from || m.shared:
			v.holdRef(ref, "it has been moved since")
		case mayLack && isID(m.to) && !restored[loosePath(m.to)] && !stores(g.abs(), m.to, func(*os.File) bool { return true }):
			v.holdRef(ref, "git no longer has the commit")
		case undoing:
			if other := v.builtOn(ref); other != "" {
				v.holdRef(ref, refName(other)+" is built on it")
			}
		}
	}
	heads := []string{""}
	worktrees, _ := os.ReadDir(filepath.Join(g.abs(), "worktrees"))
	for _, entry := range worktrees {
		heads = append(heads, "worktrees/"+entry.Name()+"/")
	}
	for _, head := range heads {
		v.judgeHead(head)
	}
	return v
}

func (g *gitDir) abs() string { return filepath.Join(g.root, g.dir) }

func isID(value string) bool {
	return len(value) >= 40 && strings.Trim(value, "0123456789abcdef") == ""
}

// builtOn finds a ref of the user's that points, or once pointed, at a commit which these changes made and which ref is about
// to leave. It reads no commits, so it misses a merge. Nothing is lost by that, since a merge keeps its parents reachable.
func (v verdict) builtOn(ref string) string {
	tip := v.moves[ref].from
	if !isID(tip) || v.ends(loosePath(tip)).Kind != change.Deleted || !strings.HasPrefix(ref, "refs/heads/") {
		return ""
	}
	others := slices.Collect(maps.Keys(v.packed))
	_ = filepath.WalkDir(filepath.Join(v.abs(), "refs"), func(path string, _ fs.DirEntry, _ error) error {
		others = append(others, strings.TrimPrefix(path, v.abs()+"/"))
		return nil
	})
	slices.Sort(others)
	for _, other := range others {
		if _, ours := v.moves[other]; ours || other == "refs/stash" || !isID(v.value(other)) {
			continue
		}
		if v.value(other) == tip || v.chains["logs/"+other] == nil && strings.Contains(v.read("logs/"+other), tip) {
			return other
		}
	}
	return ""
}

// judgeHead keeps a working tree's HEAD, its index and its branch together.
func (v verdict) judgeHead(head string) {
	branch, _ := strings.CutPrefix(v.value(head+"HEAD"), "ref: ")
	touched, pending := false, false
	for path := range v.chains {
		if kind, of := partOf(path); kind == checkout && of == head && !v.isDir(path) && !v.holds(path, v.ends(path).After) {
			touched, pending = touched || !v.untouched(path), true
		}
	}
	log := head + "logs/HEAD"
	if v.chains[log] == nil && v.look(log).Exists() && v.moves[branch].from != "" {
		v.holdRef(branch, "it has been checked out since")
		return
	}
	if !touched && !v.stays[branch] && !v.headHasMoved(head, branch) {
		return
	}
	if pending {
		v.hold(head+"HEAD", fmt.Sprintf("HEAD stays on %s, since it has moved or been built on", refName(branch)))
	}
	v.hold(head+"HEAD", "")
	if v.moves[branch].from != "" {
		v.holdRef(branch, "it is checked out, and HEAD has moved since")
	}
}

// headHasMoved uses HEAD's log, which shows the commit and the branch that HEAD was left on.
func (v verdict) headHasMoved(head, branch string) bool {
	log := head + "logs/HEAD"
	entries, logged := v.logged(log)
	if entries == nil || v.chains[head+"HEAD"] != nil && v.ends(head+"HEAD").Kind == change.Added {
		return false
	}
	commit := func(target string) string {
		if isID(target) {
			return target
		}
		return v.value(target)
	}
	// A try that was cut short may have moved the branch already.
	if now := commit(branch); now != logged.from && (now != logged.to || v.moves[branch].to != now && !v.holds(head+"HEAD", v.ends(head+"HEAD").After)) {
		return true
	}
	if v.chains[head+"HEAD"] != nil {
		_, next, _ := v.texts(v.ends(head + "HEAD"))
		next = strings.TrimPrefix(strings.TrimSpace(next), "ref: ")
		_, moves := v.moves[next]
		return next != "" && (v.stays[next] || !moves && commit(next) != logged.to)
	}
	recorded, _, _ := v.texts(v.chains[log][0])
	since, follows := strings.CutPrefix(v.read(log), recorded)
	later := logEntries(since)
	first := slices.IndexFunc(later, func(entry logEntry) bool { return strings.HasPrefix(entry.message, "checkout: moving from ") })
	if !follows || first < 0 {
		return false
	}
	left := strings.Fields(later[first].message + " .")[3]
	return left != strings.TrimPrefix(branch, "refs/heads/")
}
