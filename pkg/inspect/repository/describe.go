package repository

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// maxNamed is the most refs, and the most commits of each, that a description names.
const maxNamed = 5

// Story is what some changes did to one git directory.
type Story struct {
	// Dir is the root of the tree, and Path is the git directory in it.
	Dir, Path string
	// Events are phrases for people, such as "branch fix made". There are none if git has only refreshed its caches.
	Events []string
	// Settings are the changes to its configuration and hooks, which are worth reading.
	Settings []change.Change
}

// Describe summarises the changes in git directories, and returns the net changes outside them.
func Describe(store snapshot.Store, changes []change.Change) (stories []Story, others []change.Change) {
	return describe(store, changes, "a new repository", func(g *gitDir) []string { return describeRefs(g.moves(false), g.describeLogged) })
}

// DescribeMade is Describe for what an undo or a redo has just done. Those never commit or push, whatever they do to the logs.
// They can also remove a ref's file and leave its packed value, which git never does.
func DescribeMade(store snapshot.Store, changes []change.Change) (stories []Story, others []change.Change) {
	return describe(store, changes, "the repository restored", func(g *gitDir) []string { return describeRefs(g.movesJustMade(), describeMove) })
}

func describe(store snapshot.Store, changes []change.Change, added string, refs func(*gitDir) []string) (stories []Story, others []change.Change) {
	dirs, others := split(store, changes)
	for _, g := range dirs {
		story := Story{Dir: g.root, Path: g.dir}
		switch g.ends(".").Kind {
		case change.Added:
			story.Events = append([]string{added}, refs(g)...)
		case change.Deleted:
			story.Events = append([]string{"the repository deleted"}, refs(g)...)
		default:
			story.Events, story.Settings = g.describeFiles(refs(g))
		}
		stories = append(stories, story)
	}
	return stories, others
}

func describeRefs(moves map[string]move, say func(ref string, m move) string) (events []string) {
	refs := slices.Sorted(maps.Keys(moves))
	// origin/HEAD only names another ref, and comes and goes with it.
	refs = slices.DeleteFunc(refs, func(ref string) bool {
		return strings.HasPrefix(ref, "refs/remotes/") && strings.HasSuffix(ref, "/HEAD") && len(moves) > 1
	})
	for _, ref := range refs[:min(len(refs), maxNamed)] {
		events = append(events, say(ref, moves[ref]))
	}
	if len(refs) > maxNamed {
		events = append(events, fmt.Sprintf("%d more refs changed", len(refs)-maxNamed))
	}
	return events
}

func describeMove(ref string, m move) string {
	switch {
	case m.to == "":
		return fmt.Sprintf("%s deleted (it was at %s)", refName(ref), short(m.from))
	case m.from == "":
		return refName(ref) + " made"
	}
	return fmt.Sprintf("%s moved from %s to %s", refName(ref), short(m.from), short(m.to))
}

// describeLogged adds what the ref's log tells of pushes and commits.
func (g *gitDir) describeLogged(ref string, m move) string {
	event := describeMove(ref, m)
	if log := g.ends("logs/" + ref); log.After.Size <= log.Before.Size {
		return event
	}
	if m.to != "" && g.wasPushed(ref) {
		event = refName(ref) + " pushed"
	}
	entries, _ := g.logged("logs/" + ref)
	// A renamed branch brings its log along, with commits that HEAD's log had already.
	earlier, _, _ := g.texts(g.ends("logs/HEAD"))
	renamed := slices.ContainsFunc(entries, func(entry logEntry) bool { return strings.HasPrefix(entry.message, "Branch: ") })
	var subjects []string
	for _, entry := range entries {
		if action, subject, _ := strings.Cut(entry.message, ": "); strings.HasPrefix(action, "commit") && (!renamed || !strings.Contains(earlier, entry.next)) {
			subjects = append(subjects, fmt.Sprintf("%.60q", subject))
		}
	}
	if len(subjects) > maxNamed {
		subjects = append(subjects[:maxNamed], fmt.Sprintf("and %d more", len(subjects)-maxNamed))
	}
	if subjects != nil {
		event += ", committing " + strings.Join(subjects, ", ")
	}
	return event
}

func (g *gitDir) describeFiles(refs []string) (events []string, settings []change.Change) {
	events = refs
	var added, removed, other int
	for _, path := range g.paths() {
		switch c := g.ends(path); {
		case g.isDir(path):
		case path == "HEAD":
			_, head, _ := g.texts(c)
			head, attached := strings.CutPrefix(strings.TrimSpace(head), "ref: ")
			if !attached {
				head = short(head)
			}
			events = append(events, "HEAD now on "+refName(head))
		default:
			switch kind, _ := partOf(path); {
			case kind == setting || strings.HasPrefix(path, "objects/info/") && strings.HasSuffix(path, "alternates"):
				settings = append(settings, g.chains[path]...)
			case kind == staging && g.onlyRefreshed(path), kind == scratch && !strings.HasSuffix(path, ".lock"):
			case kind == staging && refs == nil:
				events = append(events, "what is staged changed")
			case kind == object && c.Kind == change.Added:
				added++
			case kind == object && (c.Kind == change.Deleted || c.Before.Size != c.After.Size || c.Before.Inode != c.After.Inode || c.Before.Kept()):
				removed++
			case kind == checkout || kind == scratch || refs == nil && kind != object:
				other++
			}
		}
	}
	if removed > 0 {
		events = append(events, "files of objects removed or replaced: "+fmt.Sprint(removed))
	}
	if added > 0 && events == nil {
		events = append(events, "files of objects added: "+fmt.Sprint(added))
	}
	if other > 0 {
		events = append(events, "other files changed: "+fmt.Sprint(other))
	}
	return events, settings
}
