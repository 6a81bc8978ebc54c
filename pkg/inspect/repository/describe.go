package repository

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// maxSaid is how many refs, and how many commits of each, a description names.
const maxSaid = 5

// Story is what some changes did to one git directory.
type Story struct {
	// Dir is the root of the tree, and Path is the git directory in it.
	Dir, Path string
	// Events are phrases for people, such as "branch fix made". There are none if git has only refreshed its caches.
	Events []string
	// Settings are the changes to its configuration and hooks, which are worth reading.
	Settings []change.Change
}

// Describe sums up the changes in git directories, and returns the rest, net.
func Describe(store snapshot.Store, changes []change.Change) (stories []Story, others []change.Change) {
	dirs, others := split(store, changes)
	for _, g := range dirs {
		story := Story{Dir: g.root, Path: g.dir}
		switch g.ends(".").Kind {
		case change.Added:
			story.Events = append([]string{"a new repository"}, g.describeRefs()...)
		case change.Deleted:
			story.Events = append([]string{"the repository deleted"}, g.describeRefs()...)
		default:
			story.Events, story.Settings = g.describeFiles(g.describeRefs())
		}
		stories = append(stories, story)
	}
	return stories, others
}

func (g *gitDir) describeRefs() (events []string) {
	moves := g.moves(false)
	refs := slices.Sorted(maps.Keys(moves))
	for _, ref := range refs[:min(len(refs), maxSaid)] {
		m := moves[ref]
		event := fmt.Sprintf("%s moved from %s to %s", refName(ref), short(m.from), short(m.to))
		grew := g.ends("logs/"+ref).After.Size > g.ends("logs/"+ref).Before.Size
		switch {
		case m.to == "":
			event = fmt.Sprintf("%s deleted (it was at %s)", refName(ref), short(m.from))
		case grew && g.wasPushed(ref):
			event = refName(ref) + " pushed"
		case m.from == "":
			event = refName(ref) + " made"
		}
		entries, _ := g.logged("logs/" + ref)
		var subjects []string
		for _, entry := range entries {
			if action, subject, _ := strings.Cut(entry.message, ": "); strings.HasPrefix(action, "commit") && grew {
				subjects = append(subjects, fmt.Sprintf("%.60q", subject))
			}
		}
		if len(subjects) > maxSaid {
			subjects = append(subjects[:maxSaid], fmt.Sprintf("and %d more", len(subjects)-maxSaid))
		}
		if subjects != nil {
			event += ", committing " + strings.Join(subjects, ", ")
		}
		events = append(events, event)
	}
	if len(refs) > maxSaid {
		events = append(events, fmt.Sprintf("%d more refs changed", len(refs)-maxSaid))
	}
	return events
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
