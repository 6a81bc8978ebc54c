package lentdirs

import (
	"context"

	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
)

// Begin opens a call that may write. If it succeeds, End is due.
// It gives up on another spore's lock once waiting ends, and kills the helper once ctx ends.
func (s *Session) Begin(ctx, waiting context.Context, writing inspection.Writing) error {
	err := s.afterSalvage(ctx, func() error {
		s.mu.Lock()
		writing.Serial = s.writing.Serial + 1
		s.writing = writing
		s.mu.Unlock()
		serial := writing.Serial
		defer context.AfterFunc(waiting, func() {
			if s.helper.Running() {
				_, _ = inspection.StopWaiting.Call(ctx, s.helper, serial)
			}
		})()
		_, err := inspection.BeginWriting.Call(ctx, s.helper, writing)
		return err
	})
	if err != nil && waiting.Err() != nil {
		return waiting.Err()
	}
	return err
}

// End records what the call has changed, and returns the paths that went to quarantine.
func (s *Session) End(ctx context.Context, wrote inspection.Wrote) ([]string, error) {
	return inspection.EndWriting.Call(ctx, s.helper, wrote)
}

// Abandon quarantines what background commands have planted, for a run that ends without getting the locks.
func (s *Session) Abandon(ctx context.Context) error {
	_, err := inspection.AbandonWriting.Call(ctx, s.helper, inspection.None{})
	return err
}

// record takes the run and the state from its own request, and not from the helper.
func (s *Session) record(_ context.Context, found change.Found) (none inspection.None, _ error) {
	s.mu.Lock()
	writing := s.writing
	s.mu.Unlock()
	return none, s.rec.Write(func(tx record.Tx) { tx.AddFound(record.Run(writing.Run), found, record.ChangeState(writing.State)) })
}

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
