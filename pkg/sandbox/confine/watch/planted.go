package watch

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const runsAutomatically = journal.RunsLater

func (s *Supervisor) inTree(full string) bool {
	return slices.ContainsFunc(s.trees, func(tree runlater.Rules) bool { return sandbox.Within(full, tree.Root) })
}

// headsIn returns a test for whether a directory of a tree contains a HEAD that git could read. A directory that cannot be
// searched is assumed to. A linked worktree's HEAD counts for the directory whose settings it shares.
func (s *Supervisor) headsIn(tree int) func(dir string) bool {
	return func(dir string) bool {
		dir = path.Join(s.trees[tree].Root, dir)
		head := place{dir: unix.AT_FDCWD, name: dir + "/HEAD"}
		if head.look() != nil || head.is(unix.S_IFREG) || head.is(unix.S_IFLNK) {
			return true
		}
		linked, err := os.ReadDir(dir + "/worktrees")
		return os.IsPermission(err) || slices.ContainsFunc(linked, func(entry fs.DirEntry) bool {
			_, err := os.Lstat(dir + "/worktrees/" + entry.Name() + "/commondir")
			return err == nil || os.IsPermission(err)
		})
	}
}

// kindAt says how the host would act on an entry of some type at a place.
func (s *Supervisor) kindAt(p *place, kind fs.FileMode) runlater.Kind {
	if !p.watched() {
		return runlater.Inert
	}
	return s.trees[p.tree].Of(p.below, kind, s.headsIn(p.tree))
}

func questionFor(kind runlater.Kind) journal.Kind {
	switch kind {
	case runlater.GitConfig:
		return journal.VetGitConfig
	case runlater.GitPointer:
		return journal.VetGitPointer
	}
	return journal.VetFile
}

func (r *request) content(p *place) ([]byte, error) {
	content, err := beneath.ReadFile(path.Dir(p.path), path.Base(p.path), journal.MaxVetted)
	if errors.Is(err, unix.EFBIG) {
		return nil, r.refuse(p, runsAutomatically)
	}
	return content, err
}

// vet asks the keeper whether some content is allowed at a place, and records a refusal.
func (s *Supervisor) vet(p *place, question journal.Kind, mode uint32, content []byte) error {
	return s.vetOr(journal.Refused, p, question, mode, content)
}

func (s *Supervisor) vetOr(refusal journal.Kind, p *place, question journal.Kind, mode uint32, content []byte) error {
	answer := s.ask(journal.Entry{Kind: question, Tree: p.tree, Path: p.below, State: change.State{Mode: mode}, Text: string(content)})
	if answer.Kind != journal.Granted {
		s.log.add(journal.Entry{Kind: refusal, Tree: p.tree, Path: p.below, State: answer.State, Text: answer.Text})
		return unix.EPERM
	}
	// The paths that the file refers to are guarded from now on.
	for i := range s.trees {
		tree := &s.trees[i]
		list := &tree.Named
		if question != journal.VetFile {
			list = &tree.Ways
		}
		for target := range strings.SplitSeq(answer.Text, "\x00") {
			if below, inside := strings.CutPrefix(target, tree.Root+"/"); inside && !slices.Contains(*list, below) {
				*list = append(*list, below)
			}
		}
	}
	return nil
}

// refuseIfOwnSettings refuses to move or remove spore's own settings. Git would carry on after that refusal, so it is recorded as a different
// kind for git.
func (r *request) refuseIfOwnSettings(p *place) error {
	if !p.watched() || !runlater.Confines(p.below) {
		return nil
	}
	refusal := journal.Entry{Kind: journal.Refused, Tree: p.tree, Path: p.below, Text: "it holds the settings of your own sandbox"}
	if r.isGit() {
		refusal.Kind = journal.WithheldFromGit
	}
	r.log.add(refusal)
	return unix.EPERM
}

// admit checks an entry that is to get a new name, if it is a link or if that name makes a git directory.
func (r *request) admit(from, to *place) error {
	if from.is(unix.S_IFDIR) {
		return cmp.Or(r.admitAmongRefs(to), r.admitAsRefs(from, to))
	}
	if !from.is(unix.S_IFLNK) {
		return r.admitHead(to)
	}
	target, err := from.target()
	if err != nil {
		return err
	}
	return r.admitLink(to, target)
}

func (r *request) admitLink(p *place, target string) error {
	if r.kindAt(p, fs.ModeSymlink) != runlater.Inert || runlater.LeavesGit(p.path, target) {
		if err := r.vet(p, journal.VetFile, unix.S_IFLNK|0o777, []byte(target)); err != nil {
			return err
		}
	}
	return r.admitHead(p)
}

const nestsInRefs = "it would make a repository among another repository's branches, where its settings and hooks cannot be checked"

// admitAmongRefs refuses an entry that would complete a repository among another repository's branches.
func (r *request) admitAmongRefs(p *place) error {
	if p.watched() && runlater.NestsInRefs(p.path, runlater.MayExist) {
		return r.refuse(p, nestsInRefs)
	}
	return nil
}

// admitAsRefs refuses to move a directory so that a repository in it would end up among branches.
func (r *request) admitAsRefs(from, to *place) error {
	if !runlater.IsRefs(to.path + "/refs") {
		return nil
	}
	nests, has := false, func(moved string) bool { return runlater.MayExist(from.path + moved[len(to.path):]) }
	err := below(from.path, func(rest string, _ *unix.Stat_t, _ string) { nests = nests || runlater.NestsInRefs(to.path+rest, has) })
	if nests {
		return r.refuse(to, nestsInRefs)
	}
	return err
}

// admitHead checks the neighbours of a new HEAD, since the HEAD turns them into a repository's settings and hooks.
func (r *request) admitHead(p *place) error {
	dir := path.Dir(p.path)
	if runlater.Fold(p.name) != "head" || !p.watched() || p.is(unix.S_IFREG) || p.is(unix.S_IFLNK) || path.Base(dir) == ".git" || runlater.IsRefs(dir) {
		return r.admitAmongRefs(p)
	}
	for _, name := range runlater.GitEntries {
		neighbour, err := r.at(dir + "/" + name)
		switch {
		case err != nil || !neighbour.exists():
		case p.name != "HEAD" && !runlater.MayExist(dir+"/"+strings.ToUpper(name)): // this file system is case-sensitive, so git would not read this as HEAD
		case neighbour.is(unix.S_IFDIR):
			runs := false
			err = below(neighbour.path, func(rest string, stat *unix.Stat_t, _ string) {
				runs = runs || stat.Mode&unix.S_IFMT != unix.S_IFREG || !strings.HasSuffix(rest, ".sample")
			})
			if runs {
				err = r.refuse(neighbour, "with a HEAD beside it, "+runsAutomatically)
			}
		case !neighbour.is(unix.S_IFREG):
			err = r.refuse(neighbour, "with a HEAD beside it, "+runsAutomatically)
		case name == "commondir":
			err = r.putVetted(neighbour, neighbour, journal.VetGitPointer)
		case runlater.IsGitConfig(name):
			err = r.putVetted(neighbour, neighbour, journal.VetAdopted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// renameVetted checks a file that is renamed onto a guarded path. That is how git and editors replace a file of settings.
func (r *request) renameVetted(from, to *place) error {
	if err := unix.Faccessat(from.dir, ".", unix.W_OK, 0); err != nil {
		return err
	}
	if err := r.putVetted(from, to, questionFor(r.kindAt(to, 0))); err != nil {
		return err
	}
	return r.change(from, journal.KeepUnlinked, false, func() error { return unix.Unlinkat(from.dir, from.name, 0) })
}

// putVetted checks a file's content, and puts a copy of it in place. The file itself could still be written after the check,
// through a descriptor or by another name.
func (r *request) putVetted(from, to *place, question journal.Kind) error {
	mode := from.stat.Mode
	content, err := r.content(from)
	if err == nil {
		err = r.vet(to, question, mode, content)
	}
	if err != nil {
		return err
	}
	return r.putCopy(to, mode, content)
}

func (r *request) putCopy(to *place, mode uint32, content []byte) error {
	return r.replace(to, func(name string) error {
		fd, err := unix.Openat(to.dir, name, unix.O_WRONLY|exclusive|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		return cmp.Or(writeAll(fd, content), unix.Fchmod(fd, mode&0o777), unix.Close(fd))
	})
}

// replace calls create with a temporary name, and renames that file into place.
func (r *request) replace(p *place, create func(name string) error) error {
	name := ".spore-" + strconv.FormatUint(rand.Uint64(), 16)
	err := create(name)
	if err == nil {
		err = r.change(p, journal.KeepUnlinked, true, func() error { return unix.Renameat(p.dir, name, p.dir, p.name) })
	}
	if err != nil {
		_ = unix.Unlinkat(p.dir, name, 0)
	}
	return err
}

func writeAll(fd int, content []byte) error {
	for done := 0; done < len(content); {
		written, err := unix.Pwrite(fd, content[done:], int64(done))
		if err != nil {
			return err
		}
		done += written
	}
	return nil
}
