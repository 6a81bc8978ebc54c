package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
)

// Apply makes each change whose path is still in its Before state. If a text file has changed since, Apply merges. It returns
// the other changes in left. It is Prepare and CarryOut, for a caller that keeps no record.
func Apply(store Store, changes []change.Change, force bool) (done []change.Change, left []Left, err error) {
	plan, err := Prepare(store, changes, force)
	if err != nil {
		return nil, nil, err
	}
	return plan.CarryOut()
}

// CarryOut performs the steps, and returns once they are on disk. If it is interrupted, the same changes can be prepared again.
func (p *Plan) CarryOut() (done []change.Change, left []Left, err error) {
	for _, s := range slices.Backward(p.steps) {
		if s.err == nil && s.vacates() {
			s.err = p.vacate(s)
		}
		p.failWith(s)
	}
	var returned []string
	touched := map[string]map[string]bool{}
	for _, s := range p.steps {
		if s.err == nil && s.After.Exists() {
			s.err = p.put(s)
		}
		if s.err != nil {
			continue
		}
		if s.incomplete {
			p.left = append(p.left, Left{Dir: s.Dir, Path: s.Path, Why: whyIncomplete, Partly: true})
		}
		if s.isHeld() {
			returned, s.After.Blob = append(returned, s.After.Blob), ""
		}
		if s.recorded.IsFile() {
			s.Before.Sum, s.Before.Blob = s.recorded.Sum, s.recorded.Blob
		}
		if done = append(done, s.Change); touched[s.Dir] == nil {
			touched[s.Dir] = map[string]bool{}
		}
		touched[s.Dir][filepath.Dir(s.Path)] = true
	}
	for _, s := range p.steps {
		if s.err != nil && s.source != nil && p.isMidMove(s) {
			p.handleStrandedFile(s)
		}
	}
	p.Discard()
	p.dropFailed()
	for root, dirs := range touched {
		err = cmp.Or(err, beneath.Sync(root, slices.Collect(maps.Keys(dirs))))
	}
	for i := 0; err == nil && i < len(returned); i++ {
		_ = os.Remove(p.store.path(returned[i]))
	}
	return done, p.left, err
}

// handleStrandedFile deals with a file that has been moved out of its old place, but cannot be moved into its new one.
func (p *Plan) handleStrandedFile(s *step) {
	moving, from := s.staged(movingPrefix), s.source
	if from.Path == "" || cmp.Or(makeParents(from.Dir, from.Path), beneath.At(from.Dir, from.Path, beneath.Writing, func(dir *beneath.Dir, name string) error {
		return p.stages[s.Dir].Move(moving, dir, name)
	})) != nil {
		s.err = fmt.Errorf("%v; the file that was to go there is now %s", s.err, filepath.Join(p.stageName(), moving)) //nolint:errorlint // leave would shorten it
	}
}

// vacates reports whether the path must be emptied, rather than replaced in one step.
func (s *step) vacates() bool {
	return s.now.Exists() && (!s.After.Exists() || s.now.IsDir() != s.After.IsDir() || s.destination != nil)
}

func (p *Plan) vacate(s *step) error {
	return ifStill(s, s.now.State, func(dir *beneath.Dir, name string) error {
		if s.destination != nil {
			return dir.Move(name, p.stages[s.Dir], s.destination.staged(movingPrefix))
		}
		return dir.Remove(name)
	})
}

// ifStill calls act only if a path is still as expected. A large undo takes seconds, and the user may save a file meanwhile.
func ifStill(s *step, expected change.State, act func(dir *beneath.Dir, name string) error) error {
	return beneath.At(s.Dir, s.Path, beneath.Writing, func(dir *beneath.Dir, name string) error {
		now, _ := lookIn(dir, name)
		if expected.IsFile() {
			expected.Sum = ""
		}
		if now.State != expected {
			return errChanged
		}
		return act(dir, name)
	})
}

func (p *Plan) put(s *step) error {
	expected, to := s.now.State, s.After
	if s.vacates() {
		expected = change.State{}
	}
	put := func(dir *beneath.Dir, name string) error {
		switch {
		case s.inPlace:
			return dir.Chmod(name, to.Mode)
		case s.source != nil:
			if err := p.stages[s.Dir].MoveOver(s.staged(movingPrefix), dir, name); err != nil {
				return err
			}
			return dir.Chmod(name, to.Mode)
		case to.IsFile():
			return p.putFile(s, dir, name)
		}
		target, err := p.store.Content(to)
		if err != nil {
			return err
		}
		return dir.Put(name, to.Mode, to.UID, to.GID, target)
	}
	err := ifStill(s, expected, put)
	if errors.Is(err, unix.ENOENT) && !expected.Exists() {
		if err = makeParents(s.Dir, s.Path); err == nil {
			err = ifStill(s, expected, put)
		}
	}
	if errors.Is(err, errChanged) && s.source == nil {
		if now, _ := Look(s.Dir, s.Path); now.Mode == to.Mode && p.store.Holds(&now, to) {
			return nil // it is another name of a file that has been put back
		}
	}
	return err
}

func (p *Plan) putFile(s *step, dir *beneath.Dir, name string) error {
	stage, draft := p.stages[s.Dir], s.staged(draftPrefix)
	copyDraft := func(to *os.File) error {
		from, err := stage.OpenFile(draft)
		if err != nil {
			return err
		}
		defer from.Close()
		size, err := io.Copy(to, from)
		return cmp.Or(err, to.Truncate(size), to.Chmod(os.FileMode(s.After.Mode).Perm()), to.Sync())
	}
	// A write in place changed the file under all of its names, and only one of them is on record.
	if s.now.links > 1 && s.now.Inode == s.After.Inode && !s.vacates() {
		return dir.Overwrite(name, copyDraft)
	}
	err := stage.MoveOver(draft, dir, name)
	if errors.Is(err, unix.EXDEV) { // another mount within the tree
		return atomicfile.ReplaceAt(dir.Fd(), name, 0o600, atomicfile.OldOrNew, copyDraft)
	}
	return err
}

// makeParents makes the directories above a path, each modelled on its own parent.
func makeParents(root, path string) error {
	parent := filepath.Dir(path)
	if parent == "." {
		return nil
	}
	if err := makeParents(root, parent); err != nil {
		return err
	}
	return beneath.At(root, parent, beneath.Writing, func(dir *beneath.Dir, name string) error {
		if now, _ := lookIn(dir, name); now.Exists() {
			return nil
		}
		return dir.Put(name, dir.Stat.Mode, dir.Stat.Uid, dir.Stat.Gid, nil)
	})
}
