// Package lentdirs is the runner's side of the directories that a run is lent. It opens no file in them for reading:
// a helper searches them and finds their changes, and this package puts those on record.
package lentdirs

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
)

// Session is one run's helper. Its methods are called one at a time, but for Exposed and Close.
type Session struct {
	project inspection.Project
	unsafe  bool
	rec     *record.Record
	helper  *inspection.Helper
	// covered are the hidden files, held open.
	covered []*os.File
	// named and ways are the survey's.
	named, ways []string
	watching    watching
	parts       parts
}

// New starts nothing. Close is due.
func New(rec *record.Record, project inspection.Project, unsafe bool) *Session {
	s := &Session{project: project, unsafe: unsafe, rec: rec}
	s.helper = inspection.NewHelper(inspection.ProjectJob, unsafe, s.parts.table())
	return s
}

// Close kills the helper. A journal that is not finished is left for whoever comes next.
func (s *Session) Close() {
	s.helper.Close()
	rpc.CloseFiles(s.covered)
	s.watching.close()
}

// Survey searches the directories. Of the worktrees, it returns those that point back.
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
	// They lie outside the helper's reach.
	found, err := inspection.FindGitDirs.Once(ctx, inspection.GitJob, s.unsafe, slices.Collect(maps.Values(survey.Worktrees)))
	maps.DeleteFunc(survey.Worktrees, func(gitDir, tree string) bool { return found[tree].Own != gitDir })
	return survey, err
}

// Exposed returns a hidden file that the host has replaced since the survey, and that the sandbox could now read.
func (s *Session) Exposed() string {
	for _, held := range s.covered {
		if s.project.Mounted && hostdir.Replaced(held) {
			return held.Name()
		}
	}
	return ""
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
