// Package lentdirs is the runner's side of the directories that a run is lent. It opens no file in them for reading:
// a helper searches them and finds their changes, and this package puts those on record.
package lentdirs

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// Session is one run's helper. Its methods are called one at a time, except for NewSecrets, CoverReplaced and Close.
type Session struct {
	project inspection.Project
	unsafe  bool
	rec     *record.Record
	helper  *inspection.Helper
	// covered are the hidden files, held open.
	covered  []*os.File
	covering sync.Mutex
	// named and ways are copied from the Survey.
	named, ways []string
	watching    watching
	parts       parts
}

// New returns a session, and starts no helper yet. Close must be called.
func New(rec *record.Record, project inspection.Project, unsafe bool) *Session {
	s := &Session{project: project, unsafe: unsafe, rec: rec}
	s.helper = inspection.NewHelper(inspection.ProjectJob, unsafe, s.parts.table())
	return s
}

// Close kills the helper. A journal that is not finished is left for the next process to finish.
func (s *Session) Close() {
	go s.helper.Close() // it holds no lock, and the kernel takes some milliseconds to end its watches
	s.covering.Lock()
	rpc.CloseFiles(s.covered)
	s.covered = nil
	s.covering.Unlock()
	s.watching.close()
}

// Survey searches the directories. It returns only the worktrees that point back to their git directory.
func (s *Session) Survey(ctx context.Context) (survey inspection.Survey, err error) {
	if survey, err = inspection.SurveyProject.Call(ctx, s.helper, s.project); err != nil {
		return survey, err
	}
	s.named, s.ways = survey.Named, survey.Ways
	for _, path := range survey.Hide {
		if held := hostdir.Hold(path); held != nil {
			s.covered = append(s.covered, held)
		}
	}
	if len(survey.Worktrees) == 0 {
		return survey, nil
	}
	// The worktrees are outside this helper's reach, so another helper checks them.
	found, err := inspection.FindGitDirs.Once(ctx, inspection.GitJob, s.unsafe, slices.Collect(maps.Values(survey.Worktrees)))
	maps.DeleteFunc(survey.Worktrees, func(gitDir, tree string) bool { return found[tree].Own != gitDir })
	return survey, err
}

// NewSecrets returns the secret values that have appeared since the survey, each once.
func (s *Session) NewSecrets(ctx context.Context, shown inspection.Shown) ([]string, error) {
	return inspection.FindNewSecrets.Call(ctx, s.helper, shown)
}

// Instructions returns the instruction files of a directory in the project.
func (s *Session) Instructions(ctx context.Context, dir string) (inspection.Instructions, error) {
	return inspection.ReadInstructions.Call(ctx, s.helper, dir)
}

// CoverReplaced calls cover for each hidden file that the host has replaced, and that the sandbox could now read.
func (s *Session) CoverReplaced(cover func(path string) error) error {
	s.covering.Lock()
	defer s.covering.Unlock()
	for i, held := range s.covered {
		if !s.project.Mounted || !hostdir.Replaced(held) {
			continue
		}
		next := hostdir.Hold(held.Name()) // first, so that a further replacement is noticed too
		err := cover(held.Name())
		if err == nil && next != nil {
			s.covered[i], next = next, held
		}
		_ = next.Close()
		if _, gone := os.Lstat(held.Name()); err != nil && gone == nil {
			return fault.New(fault.HiddenFileReplaced, "%s was replaced during the turn, and cannot be hidden again: %w", held.Name(), err).Hint("send again to go on")
		}
	}
	return nil
}

// SharedGitDir returns the git directory of a linked worktree or a submodule. For any other tree it starts no helper.
func SharedGitDir(ctx context.Context, tree string) (string, error) {
	if info, err := os.Lstat(filepath.Join(tree, ".git")); err != nil || !info.Mode().IsRegular() {
		return "", nil //nolint:nilerr // it has no such file
	}
	// A sender asks this too, for a turn that may run with --unsafe.
	found, err := inspection.FindGitDirs.Once(ctx, inspection.GitJob, true, []string{tree})
	return found[tree].Common, err
}
