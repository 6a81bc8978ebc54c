package keeper

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/repository"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

var errRuns = errors.New(journal.RunsLater)

// version is content that a path has had at some time.
type version struct {
	mode    uint32
	content string
}

// vet checks a file that the host would run. It allows content that the user's own tools have put at that path, and git
// settings that run nothing. It returns where the file leads: the target of a link or of a git pointer file, or the directories
// that git settings name.
func (k *Keeper) vet(file journal.Entry) (leadsTo string, err error) {
	root := k.roots[file.Tree]
	dir := filepath.Dir(filepath.Join(root, file.Path))
	var earlier []version
	if file.Kind != journal.VetAdopted {
		earlier = k.versionsAt(where{file.Tree, file.Path})
	}
	destinations := func() string { return strings.Join(project.GitDestinations(dir, []byte(file.Text)), "\x00") }
	switch file.Kind {
	case journal.VetGitPointer:
		return k.vetPointer(dir, file)
	case journal.VetMoved:
		return destinations(), project.VetMovedGitConfig(root, dir, []byte(file.Text))
	case journal.VetGitConfig, journal.VetAdopted:
		err := project.VetGitConfig(root, dir, nil, []byte(file.Text))
		for i := 0; err != nil && i < len(earlier); i++ {
			err = project.VetGitConfig(root, dir, []byte(earlier[i].content), []byte(file.Text))
		}
		return destinations(), err
	}
	if !slices.ContainsFunc(earlier, func(v version) bool {
		return v.content == file.Text && file.State.IsFile() && file.State.Mode&^v.mode&0o111 == 0
	}) && !k.committed(root, file) {
		return "", errRuns
	}
	if !file.State.IsLink() {
		return "", nil
	}
	if filepath.IsAbs(file.Text) {
		return filepath.Clean(file.Text), nil
	}
	return filepath.Join(dir, file.Text), nil
}

// versionsAt lists the contents that a path has had during the turn, with the present one last.
func (k *Keeper) versionsAt(at where) (versions []version) {
	for _, state := range k.earlierVersions[at] {
		if state.Size > journal.MaxVetted {
			continue
		}
		if content, err := k.store.Content(state); err == nil {
			versions = append(versions, version{state.Mode, string(content)})
		}
	}
	_ = beneath.At(k.roots[at.tree], at.path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		var stat unix.Stat_t
		content, err := dir.Read(name, journal.MaxVetted)
		if err == nil && dir.Lstat(name, &stat) == nil {
			versions = append(versions, version{stat.Mode, string(content)})
		}
		return err
	})
	return versions
}

// vetPointer allows a file that points git to a watched directory, since any settings and hooks there are checked too.
func (k *Keeper) vetPointer(dir string, file journal.Entry) (target string, _ error) {
	refusal := errors.New("it would point the user's git at a directory where spore cannot check changes")
	target, wellFormed := strings.TrimRight(file.Text, "\r\n"), true
	if runlater.Fold(filepath.Base(file.Path)) == ".git" {
		target, wellFormed = strings.CutPrefix(target, "gitdir: ")
	}
	// A clean path has ".." only at its start, where no link can change what that means.
	if target = strings.TrimSuffix(target, "/"); !wellFormed || target != filepath.Clean(target) || strings.ContainsFunc(target, unicode.IsControl) {
		return "", refusal
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	fd, err := sandbox.OpenPath(target + "/.")
	if err == nil {
		_ = unix.Close(fd)
	}
	watched := slices.ContainsFunc(k.roots, func(root string) bool { return sandbox.Within(target, root) })
	if !watched || runlater.IsRefs(target) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", refusal
	}
	if runlater.Fold(filepath.Base(file.Path)) == "commondir" && !canBeCommon(target, dir) {
		return "", refusal
	}
	return target, nil
}

// canBeCommon reports whether a directory's git settings have been checked, and will continue to be. Git would read them for a
// linked worktree even if the directory had no HEAD.
func canBeCommon(common, linked string) bool {
	head, err := os.Lstat(filepath.Join(common, "HEAD"))
	return filepath.Base(common) == ".git" || filepath.Dir(linked) == filepath.Join(common, "worktrees") && err == nil && head.Mode().IsRegular()
}

func (k *Keeper) committed(root string, file journal.Entry) bool {
	gitDir, within := project.Repository(root, file.Path)
	if gitDir == "" || runlater.Confines(file.Path) || strings.Contains("/"+runlater.Fold(within), "/.git/") || !k.noteOthers() {
		return false
	}
	// A linked worktree's objects lie in a tree of their own.
	holder := slices.IndexFunc(k.roots, func(tree string) bool { return sandbox.Within(gitDir, tree) })
	if holder < 0 {
		return false
	}
	history := repository.History{GitDir: gitDir, Made: k.made(k.roots[holder]), Before: k.started}
	return history.Holds(within, file.State.Mode, []byte(file.Text))
}
