package repository

import (
	"slices"
	"strings"
)

// move is how a branch, a tag or the like was changed. An empty value means that there is none.
type move struct {
	from, to string
	// shared means that someone else moved it too, between two of these changes or before its value could be kept.
	shared bool
}

// packedRefs reads the lines of packed-refs: an object's name, a space and a ref.
func packedRefs(text string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(text) {
		if id, name, found := strings.Cut(strings.TrimSpace(line), " "); found && id != "#" {
			refs[name] = id
		}
	}
	return refs
}

// withoutRefs drops some refs from packed-refs, each with the line that says what it peels to.
func withoutRefs(text string, drop map[string]bool) string {
	var rest strings.Builder
	dropping := false
	for line := range strings.Lines(text) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.HasPrefix(line, "^") {
			dropping = drop[name]
		}
		if !dropping {
			rest.WriteString(line)
		}
	}
	return rest.String()
}

// logEntry is a line of a reflog.
type logEntry struct{ old, next, message string }

func logEntries(text string) (entries []logEntry) {
	for line := range strings.Lines(text) {
		head, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		ids := append(strings.SplitN(head, " ", 3), "")
		for i, id := range ids {
			if strings.Trim(id, "0") == "" {
				ids[i] = ""
			}
		}
		entries = append(entries, logEntry{ids[0], ids[1], message})
	}
	return entries
}

// logged gives the entries that the changes add to a ref's log or take from it, and the move that this amounts to.
func (g *gitDir) logged(log string) (entries []logEntry, m move) {
	for _, c := range g.chains[log] {
		before, after, known := g.texts(c)
		if !known {
			return nil, move{}
		}
		var from, to string
		if added, grew := strings.CutPrefix(after, before); grew && added != "" {
			some := logEntries(added)
			entries, from, to = append(entries, some...), some[0].old, some[len(some)-1].next
		} else if taken, shrank := strings.CutPrefix(before, after); shrank && taken != "" {
			some := logEntries(taken)
			entries, from, to = append(entries, some...), some[len(some)-1].next, some[0].old
		} else {
			return nil, move{}
		}
		if c == g.chains[log][0] {
			m.from, m.to = from, from
		}
		m.to, m.shared = to, m.shared || m.to != from
	}
	return entries, m
}

// moves gives the refs whose values change, wherever git keeps them: to pack a ref is not to move it.
func (g *gitDir) moves() map[string]move {
	packed, packedNow := g.packedMoves(), packedRefs(g.read("packed-refs"))
	moves := map[string]move{}
	for name, m := range packed {
		if m.from != m.to && g.chains[name] == nil && (m.from == "" || !g.look(name).IsFile()) {
			moves[name] = m
		}
	}
	for name, chain := range g.chains {
		c := g.ends(name)
		if kind, _ := partOf(name); kind != reference || name == "packed-refs" || c.IsDir() {
			continue
		}
		before, after, known := g.texts(c)
		m := move{strings.TrimSpace(before), strings.TrimSpace(after), !known}
		entries, logged := g.logged("logs/" + name)
		for i, later := range chain[1:] { // unless its file has only been packed in between
			m.shared = m.shared || later.Before.IsFile() && chain[i].After.IsFile() || entries == nil || logged.shared
		}
		// A ref with no file has the value in packed-refs. If that file is not on record, the user may have repacked it since.
		beneath, known := packed[name]
		if !known && entries != nil {
			beneath = logged
		} else if id := packedNow[name]; !known && id != m.from && id != m.to && g.chains["packed-refs"] == nil {
			beneath = move{from: id, to: id}
		}
		if !c.Before.IsFile() {
			m.from = beneath.from
		}
		if !c.After.IsFile() {
			m.to = beneath.to
		}
		if m.from != m.to || m.shared && len(chain) == 1 {
			moves[name] = m
		}
	}
	return moves
}

// packedMoves has every ref that is packed on either side.
func (g *gitDir) packedMoves() map[string]move {
	moves := map[string]move{}
	for _, c := range g.chains["packed-refs"] {
		before, after, ok := g.texts(c)
		from, to := packedRefs(before), packedRefs(after)
		for _, side := range []map[string]string{from, to} {
			for name := range side {
				m, seen := moves[name]
				if ok && (!seen || m.from == m.to) {
					moves[name] = move{from: from[name], to: to[name]}
				} else if ok && from[name] != to[name] {
					moves[name] = move{m.from, to[name], m.shared || m.to != from[name] && m.to != to[name]}
				}
			}
		}
	}
	return moves
}

// refName is a ref as people call it.
func refName(ref string) string {
	for prefix, kind := range map[string]string{"refs/heads/": "branch ", "refs/tags/": "tag ", "refs/remotes/": "remote branch "} {
		if name, is := strings.CutPrefix(ref, prefix); is {
			return kind + name
		}
	}
	if ref == "refs/stash" {
		return "the stash"
	}
	return ref
}

func short(id string) string { return id[:min(len(id), 12)] }

func (g *gitDir) wasPushed(ref string) bool {
	entries, _ := g.logged("logs/" + ref)
	return slices.ContainsFunc(entries, func(entry logEntry) bool { return entry.message == "update by push" })
}
