// Package runner runs turns for a spore's waiting messages, and then exits.
//
// It holds the lock, writes the record, enforces the time limit, and starts every other process of a turn. It is the only one that
// is not confined. So it runs nothing from the workspace, and opens what an agent can write only beneath a directory handle. A
// confined helper parses such files: see package inspection.
//
// To read a turn from top to bottom, begin with takeTurn in turn.go. Package plan works out what the run is given. lifecycle.go
// has its start, what comes before and after each tool call, and its end. input.go has what is added to the conversation before a
// model call, and door.go what commands may ask for.
//
// Some words in the names here: a run is one program under limits, which may be a turn's agent, a sub-agent or a lone command. A
// cell is a sub-agent. A guest is a third-party agent. The wall is the time limit. A leave is a permission from the user. The door
// is the runner's socket inside the sandbox.
package runner

import (
	"io"
	"os"
	"syscall"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/jobs"
	"github.com/spore/spore/pkg/record/workspace"
)

// Main is the process that Wake starts.
func Main(ws workspace.Workspace) error {
	syscall.CloseOnExec(lockDescriptor)
	closeAll(withholdInherited())
	settings, _ := config.Load() // after a failure, the turn loads it again and reports the error
	s := newService(startSpares(settings, os.Stderr))
	defer s.close()
	lock := &workspace.Lock{File: os.NewFile(lockDescriptor, workspace.LockFile)}
	lock.Sign(os.Getpid())

	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	_, _ = io.Copy(io.Discard, os.Stdin) // the sender closes it once its message is in
	return s.serve(rec, lock)
}

// serve takes turns until no message waits, and leaves the lock free.
func (s *service) serve(rec *record.Record, lock *workspace.Lock) error {
	_, _ = jobs.Reap(rec) // if that fails, a turn will say why
	for lock != nil {
		seen, err := s.drain(rec)
		lock.Release()
		rec.Ring()
		if err != nil || s.ctx.Err() != nil {
			return err
		}
		// A sender that found the lock held has left its message to this process.
		var taken, sent int64
		if err := rec.Read(func(tx record.Tx) { taken, sent = tx.Inbox() }); err != nil || sent <= max(taken, seen) {
			_, _ = rec.Summarize()
			return err
		}
		if lock, err = rec.Workspace.TryLock(); err != nil {
			return err
		}
	}
	return nil
}

// drain runs turns while they make progress, and returns the last message that it has seen.
func (s *service) drain(rec *record.Record) (seen int64, err error) {
	for s.ctx.Err() == nil {
		var first record.Message
		var last record.Turn
		var waiting bool
		err := rec.Read(func(tx record.Tx) {
			last = tx.LastTurn()
			_, seen = tx.Inbox()
			first, waiting = tx.EnvelopeAfter(last.InboxTo)
		})
		if err != nil || !waiting && !last.Open() {
			return seen, err
		}
		settings, err := config.Load()
		if err != nil {
			return seen, err
		}
		if last.Open() {
			s.checked = nil // recovery may change the project, so the sender's plan is out of date
			if err := recoverTurn(rec, settings); err != nil {
				return seen, err
			}
			background.StartCourier(rec)
			background.StartRelease(rec)
			continue
		}
		// A turn that could not start leaves its messages waiting, for the next sender to try again.
		took, err := s.takeTurn(rec, settings, first)
		background.StartCourier(rec)
		background.StartRelease(rec)
		if err != nil || !took {
			return seen, err
		}
	}
	return seen, nil
}
