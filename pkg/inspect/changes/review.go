package changes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/repository"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// fewNames is the most changed files that a folder's summary names. With more, it only counts them.
const fewNames = 3

// maxSummary limits the summary of a git directory, in bytes.
const maxSummary = 2000

// Review returns net changes in the form that a person is shown. Each git directory and ignored folder becomes one change with
// a Summary. A file that the machine would run automatically is still listed by itself, and marked.
func Review(store snapshot.Store, changes []change.Change) []change.Change {
	return newFolders().review(store, changes)
}

func (f folders) review(store snapshot.Store, changes []change.Change) []change.Change {
	clear(f.ignores) // the ignore rules may have changed, and are cheap to read again, unlike the tracked files
	return f.list(repository.Describe(store, changes))
}

func (f folders) list(stories []repository.Story, others []change.Change) (shown []change.Change) {
	for _, story := range stories {
		if len(story.Events) > 0 {
			shown = append(shown, summed(story.Dir, story.Path, plain.Line(strings.Join(story.Events, "; "), maxSummary)))
		}
		shown = append(shown, story.Settings...)
	}
	folded := map[[2]string][]change.Change{}
	for _, c := range others {
		folder := f.of(c)
		if folder != "" {
			folded[[2]string{c.Dir, folder}] = append(folded[[2]string{c.Dir, folder}], c)
		}
		if c.RunsUnasked = autoRunRank(c, folder != "") > 0; folder == "" || c.RunsUnasked {
			shown = append(shown, c)
		}
	}
	for place, inside := range folded {
		shown = append(shown, summed(place[0], place[1], summarize(place[1], inside)))
	}
	slices.SortStableFunc(shown, change.ByPath)
	return shown
}

func summed(dir, path, summary string) change.Change {
	if path == "." { // the git directory of a linked worktree, which is a tree of its own
		dir, path = filepath.Dir(dir), filepath.Base(dir)
	}
	folder := change.State{Mode: unix.S_IFDIR}
	return change.Change{Dir: dir, Path: path, Kind: change.Modified, Before: folder, After: folder, Summary: summary}
}

func summarize(folder string, inside []change.Change) string {
	byKind := map[change.Kind][]string{}
	for i, c := range inside {
		if !c.IsDir() && (i == 0 || inside[i-1].Path != c.Path) {
			byKind[c.Kind] = append(byKind[c.Kind], fmt.Sprintf("%q", strings.TrimPrefix(c.Path, folder+"/")))
		}
	}
	var parts []string
	for _, kind := range []change.Kind{change.Added, change.Modified, change.Deleted} {
		if names := byKind[kind]; len(names) > fewNames {
			parts = append(parts, fmt.Sprintf("%d files %s", len(names), kind))
		} else if names != nil {
			parts = append(parts, fmt.Sprintf("%s %s", strings.Join(names, ", "), kind))
		}
	}
	if parts == nil {
		return "only directories changed"
	}
	return strings.Join(parts, "; ")
}

// folders finds the folders that are shown as a summary: those that git ignores, and build folders. A file that git tracks is
// never summarised.
type folders struct {
	ignores map[string]*snapshot.Ignores
	guards  map[string]*project.Guard
}

func newFolders() folders {
	return folders{map[string]*snapshot.Ignores{}, map[string]*project.Guard{}}
}

func (f folders) of(c change.Change) string {
	if f.ignores[c.Dir] == nil {
		f.ignores[c.Dir] = snapshot.NewIgnores(c.Dir)
	}
	if f.guards[c.Dir] == nil {
		f.guards[c.Dir] = &project.Guard{Root: c.Dir}
	}
	dir := filepath.Dir(c.Path)
	if c.IsDir() {
		dir = c.Path
	}
	folder := f.ignores[c.Dir].Folder(dir)
	if built := change.BuildFolder(dir + "/"); folder == "" && built != "" && !f.guards[c.Dir].Tracks(built) {
		return built
	}
	if folder != "" && f.guards[c.Dir].Tracks(c.Path) {
		return ""
	}
	return folder
}

// autoRunRank ranks a file that tools need to write, but that the machine runs automatically. It returns 3 if every start of
// Python runs it, 2 if a shell or another tool does, 1 if it can replace a command, and otherwise 0.
func autoRunRank(c change.Change, inFolder bool) int {
	dir, name := filepath.Split("/" + c.Path)
	stem, _, _ := strings.Cut(name, ".")
	customizes := func(name string) bool { return name == "sitecustomize" || name == "usercustomize" }
	inBin := strings.HasSuffix(dir, "/bin/")
	switch {
	case !c.After.Exists() || c.After.IsDir():
		return 0
	case strings.HasSuffix(name, ".pth") && strings.HasSuffix(dir, "-packages/"), customizes(stem), customizes(filepath.Base(dir)):
		return 3
	case name == "pyvenv.cfg", inBin && strings.EqualFold(stem, "activate"), strings.HasSuffix(dir, "/activate.d/"),
		strings.HasSuffix(dir, "/.direnv/"), name == ".pnp.cjs", name == ".pnpmfile.cjs":
		return 2
	case strings.HasSuffix(dir, "/node_modules/.bin/"), inFolder && inBin && isOnPath(c.Dir, dir):
		return 1
	}
	return 0
}

// isOnPath reports whether a bin directory is that of an environment which people activate.
func isOnPath(root, bin string) bool {
	return strings.HasSuffix(bin, "/vendor/bin/") || slices.ContainsFunc([]string{"pyvenv.cfg", "conda-meta"}, func(mark string) bool {
		found, _ := snapshot.Look(root, filepath.Join(bin[1:], "..", mark))
		return found.Exists()
	})
}

// Sum turns the result of Review into the event that summarises a turn's changes.
func Sum(shown []change.Change) (sum event.Changes) {
	var autoRun []change.Change
	for i, c := range shown {
		if c.RunsUnasked {
			autoRun = append(autoRun, c)
		}
		switch {
		case c.Summary != "":
			if sum.Folders++; len(sum.Summaries) < maxNamed {
				sum.Summaries = append(sum.Summaries, c.Path+"/: "+c.Summary)
			}
		case c.IsDir() || i > 0 && shown[i-1].Abs() == c.Abs():
		case c.Kind == change.Added:
			sum.Added++
		case c.Kind == change.Deleted:
			sum.Deleted++
		default:
			sum.Modified++
		}
	}
	slices.SortStableFunc(autoRun, func(a, b change.Change) int { return autoRunRank(b, true) - autoRunRank(a, true) })
	for _, c := range autoRun[:min(len(autoRun), maxNamed)] {
		sum.UnaskedPaths = append(sum.UnaskedPaths, c.Path)
	}
	sum.Unasked = len(autoRun)
	return sum
}
