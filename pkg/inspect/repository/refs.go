package repository

import (
	"slices"
	"strings"
)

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
			m.from = from
		}
		m.to = to
	}
	return entries, m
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

// short takes a ref's value: a commit, or the name of another ref.
func short(value string) string {
	if other, symbolic := strings.CutPrefix(value, "ref: "); symbolic {
		return refName(other)
	}
	return value[:min(len(value), 12)]
}

func (g *gitDir) wasPushed(ref string) bool {
	entries, _ := g.logged("logs/" + ref)
	return slices.ContainsFunc(entries, func(entry logEntry) bool { return entry.message == "update by push" })
}
