package lentdirs

import (
	"context"
	"encoding/json"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
)

// Sum summarises what the run has changed. It must be called after Finish.
func (s *Session) Sum(ctx context.Context) (sum event.Changes, err error) {
	if s.watching.folded == s.watching.head {
		return sum, nil
	}
	text, err := inspection.SumChanges.Call(ctx, s.helper, inspection.None{})
	if err == nil {
		err = json.Unmarshal(text, &sum)
	}
	return sum, err
}

// Sweep deletes the saved copies that have expired. Unless needed is nil, it also deletes all that are not in needed.
func (s *Session) Sweep(ctx context.Context, needed map[string]bool, expired []string) error {
	if needed == nil && expired == nil {
		return nil
	}
	// This run's helper can write the store already.
	_, err := inspection.SweepStore.Call(ctx, s.helper, inspection.Kept{Workspace: s.project.Workspace, Needed: needed, Expired: expired})
	return err
}

// Reject undoes the spore's pending changes, which may be in directories that it is no longer lent.
func (s *Session) Reject(ctx context.Context) error {
	dirs := inspection.Writable{Workspace: s.project.Workspace}
	if err := s.rec.Read(func(tx record.Tx) { dirs.Roots = tx.PendingDirs() }); err != nil || len(dirs.Roots) == 0 {
		return err
	}
	_, err := inspection.RejectChanges.Once(ctx, inspection.ProjectJob, s.unsafe, dirs)
	return err
}
