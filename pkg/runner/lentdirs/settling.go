package lentdirs

import (
	"context"

	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
)

// Sweep deletes the kept content that has none of these sums.
func (s *Session) Sweep(ctx context.Context, needed map[string]bool) error {
	// This run's helper can write the store already.
	_, err := inspection.SweepStore.Call(ctx, s.helper, inspection.Kept{Workspace: s.project.Workspace, Sums: needed})
	return err
}

// Reject takes back the spore's pending changes, which may be in directories that it is no longer lent.
func (s *Session) Reject(ctx context.Context) error {
	dirs := inspection.Writable{Workspace: s.project.Workspace}
	if err := s.rec.Read(func(tx record.Tx) { dirs.Roots = tx.PendingDirs() }); err != nil || len(dirs.Roots) == 0 {
		return err
	}
	_, err := inspection.RejectChanges.Once(ctx, inspection.ProjectJob, s.unsafe, dirs)
	return err
}
