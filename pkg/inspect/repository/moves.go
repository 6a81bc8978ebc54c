package repository

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/change"
)

// move is how a branch, a tag or the like was changed. An empty value means that there is none.
type move struct {
	from, to string
	// shared means that someone else moved the ref too: between two of these changes, or before its value could be saved.
	shared bool
}

// moves returns the refs whose values change. Packing a ref does not count as moving it.
//
// A ref's value is in its own file, or else in packed-refs. The user's git gc can move it from one to the other at any time,
// and that is not recorded. So the evidence is read in order of time, even when the changes are reversed.
func (g *gitDir) moves(reversed bool) map[string]move {
	forward := *g
	if reversed {
		forward.chains = map[string][]change.Change{}
		for path, chain := range g.chains {
			forward.chains[path] = change.Reverse(chain)
		}
	}
	moves := map[string]move{}
	for name, e := range forward.gatherEvidence() {
		m := move{e.start(), e.end(), e.shared()}
		if reversed {
			m.from, m.to = m.to, m.from
		}
		if m.from != m.to || e.lost {
			moves[name] = m
		}
	}
	return moves
}

// movesJustMade needs no evidence, since nothing has happened after the changes.
func (g *gitDir) movesJustMade() map[string]move {
	before := func(path string) string {
		if g.chains[path] == nil {
			return g.read(path)
		}
		text, _, _ := g.texts(g.ends(path))
		return text
	}
	packedBefore, packed := packedRefs(before("packed-refs")), packedRefs(g.read("packed-refs"))
	moves := map[string]move{}
	for _, ref := range slices.Concat(g.paths(), slices.Collect(maps.Keys(packedBefore)), slices.Collect(maps.Keys(packed))) {
		if kind, _ := partOf(ref); kind != reference || ref == "packed-refs" || g.isDir(ref) && packedBefore[ref] == packed[ref] {
			continue
		}
		m := move{from: cmp.Or(strings.TrimSpace(before(ref)), packedBefore[ref]), to: cmp.Or(strings.TrimSpace(g.read(ref)), packed[ref])}
		if m.from != m.to {
			moves[ref] = m
		}
	}
	return moves
}

// evidence is what the files say of one ref. Each of the lists has the two sides of each change, oldest first.
type evidence struct {
	loose, packed []string
	logs          [][]logEntry
	// lost means that one of the ref's own files has no saved copy.
	lost bool
	// The remaining fields describe the ref as it is now.
	packedNow       string
	hasFile, hasLog bool
}

func (g *gitDir) gatherEvidence() map[string]*evidence {
	all := map[string]*evidence{}
	for name, chain := range g.chains {
		if kind, _ := partOf(name); kind != reference || name == "packed-refs" {
			continue
		}
		for _, c := range chain {
			if !c.IsDir() {
				before, after, ok := g.texts(c)
				if all[name] == nil {
					all[name] = &evidence{}
				}
				all[name].loose, all[name].lost = append(all[name].loose, strings.TrimSpace(before), strings.TrimSpace(after)), all[name].lost || !ok
			}
		}
	}
	for _, c := range g.chains["packed-refs"] {
		before, after, ok := g.texts(c)
		if !ok {
			continue
		}
		from, to := packedRefs(before), packedRefs(after)
		for _, side := range []map[string]string{from, to} {
			for name := range side {
				if all[name] != nil || from[name] == to[name] {
					continue
				}
				// A packed value does not count if the ref had a file at the time.
				if file := g.look(name); to[name] == "" || g.chains["logs/"+name] != nil || !file.IsFile() || file.Modified > c.After.Modified {
					all[name] = &evidence{}
				}
			}
		}
		for name, e := range all {
			if e.loose != nil || from[name] != to[name] {
				e.packed = append(e.packed, from[name], to[name])
			}
		}
	}
	packedNow := packedRefs(g.read("packed-refs"))
	for name, e := range all {
		e.packedNow, e.hasFile, e.hasLog = packedNow[name], g.look(name).IsFile(), g.look("logs/"+name).IsFile()
		for _, c := range g.chains["logs/"+name] {
			if before, after, ok := g.texts(c); ok {
				e.logs = append(e.logs, logEntries(before), logEntries(after))
			}
		}
	}
	return all
}

// wrote reports whether the changes put a value in the ref's file, from where the user's git may have packed it.
func (e *evidence) wrote(value string) bool {
	for i := 1; i < len(e.loose); i += 2 {
		if e.loose[i] == value {
			return true
		}
	}
	return false
}

func (e *evidence) start() string {
	switch {
	case e.loose != nil && e.loose[0] != "":
		return e.loose[0]
	case e.packed != nil && e.packed[0] != "" && !e.wrote(e.packed[0]):
		return e.packed[0]
	case e.logs != nil:
		return startOfLog(e.logs[0], e.logs[1])
	case e.packed != nil && e.hasLog: // its log has not changed, so it was there before
		return cmp.Or(e.packed[0], e.end())
	case e.packed == nil && (e.hasLog || e.hasFile || !e.wrote(e.packedNow)):
		return e.packedNow
	}
	return ""
}

func startOfLog(before, after []logEntry) string {
	renamed := slices.ContainsFunc(after, func(entry logEntry) bool { return strings.HasPrefix(entry.message, "Branch: ") })
	switch {
	case len(after) > len(before) && slices.Equal(before, after[:len(before)]) && (before != nil || !renamed):
		return after[len(before)].old
	case before != nil:
		return before[len(before)-1].next
	}
	return ""
}

func (e *evidence) end() string {
	var loose, packed string
	if e.loose != nil {
		loose = e.loose[len(e.loose)-1]
	}
	if e.packed != nil {
		packed = e.packed[len(e.packed)-1]
	}
	// The user has packed it, and then it was deleted.
	if loose != "" && packed == "" && slices.Contains(e.packed, loose) && (e.logs == nil || e.logs[len(e.logs)-1] == nil) {
		return ""
	}
	if loose != "" {
		return loose
	}
	return packed
}

func (e *evidence) shared() bool {
	for i := 2; i < len(e.loose); i += 2 {
		if e.loose[i-1] != "" && e.loose[i] != "" && e.loose[i-1] != e.loose[i] {
			return true
		}
	}
	for i := 2; i < len(e.logs); i += 2 {
		if left, found := e.logs[i-1], e.logs[i]; found != nil && (left == nil || left[len(left)-1].next != found[len(found)-1].next) {
			return true
		}
	}
	return e.lost
}
