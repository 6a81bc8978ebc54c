package changes

import (
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/planting"
	"github.com/spore/spore/pkg/inspect/repository"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
)

// settling is one undo or redo in progress.
type settling struct {
	rec         *record.Record
	store       snapshot.Store
	turns       []int64
	back, force bool
	// warned means that this is a second try. Force may restore a program only then, since the first try has warned about it.
	warned bool
	// reached are the paths that have been dealt with.
	reached []record.PathState
}

func (s *settling) apply(changes []change.Change) (done []change.Change, left []snapshot.Left, err error) {
	if err := checkRoots(changes); err != nil {
		return nil, nil, err
	}
	settled, err := s.settledPaths()
	if err != nil {
		return nil, nil, err
	}
	adapted, err := repository.Adapt(s.store, changes, repository.Options{
		Undoing: s.back, Force: s.force, Settled: func(c change.Change) bool { return settled[c.Abs()] },
	})
	if fault.Is(err, fault.StillRunning) {
		return nil, nil, err
	} else if err != nil {
		return nil, nil, snapshot.NothingChanged(err)
	}
	changes, left = s.withoutLostFolders(adapted.Changes)
	plan, err := snapshot.Prepare(s.store, changes, s.force)
	if err != nil {
		return nil, nil, err
	}
	if !s.force || !s.warned {
		plan.Doubt(planting.Find(s.store, plan.Steps(), plan.Merged, false), planting.Why)
	}
	err = s.rec.WriteSynced(func(tx record.Tx) {
		for _, c := range slices.Concat(adapted.Kept, plan.Kept) {
			tx.AddContent(c)
		}
		for _, c := range plan.Merged {
			tx.SetPathState(s.turns, record.PathState{Dir: c.Dir, Path: c.Path, TakenBack: !s.back, Merging: c.After.Sum})
		}
	})
	if err != nil {
		plan.Discard()
		return nil, nil, snapshot.NothingChanged(err)
	}
	done, failed, err := plan.CarryOut()
	s.noteReached(changes, done, failed)
	failed = slices.DeleteFunc(failed, func(l snapshot.Left) bool { return !l.Failed && adapted.Optional[filepath.Join(l.Dir, l.Path)] })
	return done, slices.Concat(adapted.Left, left, failed), err
}

func checkRoots(changes []change.Change) error {
	for i, c := range changes {
		if i > 0 && changes[i-1].Dir == c.Dir {
			continue
		}
		dir, err := beneath.Open(c.Dir, beneath.Reading)
		if err != nil {
			return fault.New(fault.NotFound, "nothing was changed: %w", err).Hint("put the directory back where it was")
		}
		dir.Close()
	}
	return nil
}

// settledPaths returns the absolute paths that an earlier action has already put in the state that this action wants.
func (s *settling) settledPaths() (map[string]bool, error) {
	var paths []record.PathState
	err := s.rec.Read(func(tx record.Tx) { paths = slices.Collect(tx.PathStates(s.turns)) })
	settled := map[string]bool{}
	for _, path := range paths {
		if path.Merging != "" {
			if now, _ := snapshot.Look(path.Dir, path.Path); s.store.Holds(&now, change.State{Mode: now.Mode, Size: now.Size, Sum: path.Merging}) {
				path.TakenBack, path.Merging = !path.TakenBack, ""
				s.reached = append(s.reached, path)
			}
		}
		abs := filepath.Join(path.Dir, path.Path)
		others, seen := settled[abs]
		settled[abs] = path.TakenBack == s.back && (others || !seen)
	}
	return settled, err
}

// noteReached records each path that was changed at all, unless its remaining changes were left only for lack of force.
func (s *settling) noteReached(all, done []change.Change, left []snapshot.Left) {
	open := map[string]bool{}
	for _, l := range left {
		open[filepath.Join(l.Dir, l.Path)] = true
	}
	for _, c := range done {
		delete(open, c.Abs())
	}
	for _, l := range left {
		if l.Forcible {
			open[filepath.Join(l.Dir, l.Path)] = true
		}
	}
	for _, c := range all {
		if !open[c.Abs()] {
			s.reached = append(s.reached, record.PathState{Dir: c.Dir, Path: c.Path, TakenBack: s.back})
		}
	}
}

// withoutLostFolders leaves a whole build folder alone if it cannot be restored completely. Half of one version's packages is
// less useful than all of another's.
func (s *settling) withoutLostFolders(changes []change.Change) (rest []change.Change, left []snapshot.Left) {
	present := map[uint64]bool{}
	for _, c := range changes {
		present[c.Before.Inode] = true
	}
	folders, lost := newFolders(), map[string]bool{}
	for _, c := range changes {
		if !c.After.Expired && (!s.back || c.After.Kept() || !c.After.IsFile() || present[c.After.Inode]) {
			continue
		}
		if folder := folders.of(c); folder != "" && change.BuildFolder(c.Path) != "" && !lost[filepath.Join(c.Dir, folder)] {
			why := "no copy of it was saved, since that would have passed the disk limit, keep"
			if c.After.Expired {
				why = snapshot.Expired
			}
			lost[filepath.Join(c.Dir, folder)], left = true, append(left, snapshot.Left{Dir: c.Dir, Path: folder, Why: why})
		}
	}
	return slices.DeleteFunc(changes, func(c change.Change) bool { return len(lost) > 0 && lost[filepath.Join(c.Dir, folders.of(c))] }), left
}
