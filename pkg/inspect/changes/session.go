// Package changes answers the requests about the directories that a spore may write, and undoes its changes.
//
// A sandbox's supervisor writes each change into a journal, which pkg/inspect/keeper turns into rows. The rows go to the
// spore's record, and the copies of files to its store.
package changes

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/keeper"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/workspace"
)

// changesAtOnce keeps a message to the runner within its limit.
const changesAtOnce = 20_000

// maxShown is how many of a call's changes have an event.
const maxShown = 200

// StoreOf is where a spore saves copies of the files that it changes.
func StoreOf(ws workspace.Workspace) snapshot.Store {
	return snapshot.Store(ws.Path(workspace.Changes))
}

// Session answers inspection.ProjectJob for one run. Its requests come one at a time.
type Session struct {
	runner  inspection.Starter
	project inspection.Project
	keeper  *keeper.Keeper
	// looking is held while the guards search for new secrets.
	looking sync.Mutex
	guards  []*project.Guard
	// hidden are the paths that the sandbox does not show.
	hidden []string
	// started is a time just before the journals of other spores were listed.
	started time.Time
	folders folders
	// changes are all that the run has made.
	changes []change.Change
}

// NewSession opens nothing.
func NewSession(runner inspection.Starter) *Session {
	return &Session{runner: runner, started: time.Now(), folders: newFolders()}
}

var errRestarted = fault.New(fault.InspectorDied, "the process that saves copies for undo has died").Hint("send again to go on")

// SurveyNeeds returns the rights that Survey needs: the lent directories, the user's git settings, and the keeper's rights for
// the writable directories.
func SurveyNeeds(lent inspection.Project) (kept rights.Kept, err error) {
	dirs, read := inspection.Writable{Workspace: lent.Workspace, StateDir: lent.StateDir}, project.UsersGitFiles(rootsOf(lent)...)
	for _, dir := range lent.Dirs {
		if dir.Writable {
			dirs.Roots = append(dirs.Roots, dir.Root)
		} else {
			read = append(read, dir.Root)
		}
	}
	if dirs.Roots != nil {
		kept, err = keeperNeeds(dirs)
		// The system's git is needed to read the user's commits. Other spores' journals show which commits are not the user's.
		kept.SystemPrograms, read = true, append(read, workspace.OpenJournals(lent.StateDir, dirs.Roots)...)
	}
	for _, dir := range lent.Dirs {
		if cache := cacheOf(lent.StateDir, dir.Root); os.MkdirAll(cache, 0o700) == nil {
			kept.Trees = append(kept.Trees, cache)
		}
	}
	kept.Read = read
	return kept, err
}

func rootsOf(lent inspection.Project) (roots []string) {
	for _, dir := range lent.Dirs {
		roots = append(roots, dir.Root)
	}
	return roots
}

func keeperNeeds(dirs inspection.Writable) (rights.Kept, error) {
	ws := workspace.Workspace(dirs.Workspace)
	if err := os.MkdirAll(ws.Path(workspace.Quarantine), 0o755); err != nil {
		return rights.Kept{}, err
	}
	own := []string{string(StoreOf(ws)), ws.Path(workspace.Quarantine), ws.Path(workspace.Journals)}
	for _, root := range dirs.Roots {
		own = append(own, workspace.ProjectState(dirs.StateDir, root))
	}
	for _, dir := range own { // Landlock can give a right only to a directory that exists
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return rights.Kept{}, err
		}
	}
	return rights.Kept{Trees: slices.Concat(dirs.Roots, own)}, nil
}

// Survey searches the lent directories for secrets and instructions when the turn starts.
func (s *Session) Survey(_ context.Context, lent inspection.Project) (survey inspection.Survey, err error) {
	s.project = lent
	var guards []*project.Guard
	for _, dir := range lent.Dirs {
		guards = append(guards, &project.Guard{Root: dir.Root, Writable: dir.Writable, Hide: dir.Hide, Cache: cacheOf(lent.StateDir, dir.Root), Watch: lent.Watch})
	}
	survey.StandIns, survey.Worktrees = map[string]string{}, map[string]string{}
	var untracked, tracked []string
	for _, guard := range guards {
		guard.Peers = guards
		found, err := guard.Survey()
		if err != nil {
			return survey, err
		}
		survey.Hide = slices.Concat(survey.Hide, found.Hide, slices.Collect(maps.Keys(found.StandIns)))
		survey.Named, survey.Ways = append(survey.Named, found.Named...), append(survey.Ways, found.Ways...)
		survey.Secrets = append(survey.Secrets, guard.Learnt()...)
		survey.HasSockets = survey.HasSockets || found.HasSockets
		if guard.Root == lent.Here {
			survey.Marks, survey.Environments = found.Marks, found.Environments
		}
		maps.Copy(survey.StandIns, found.StandIns)
		maps.Copy(survey.Worktrees, found.Worktrees)
		untracked, tracked = append(untracked, found.Untracked...), append(tracked, found.Tracked...)
	}
	s.guards, s.hidden = guards, survey.Hide
	survey.Git = project.Git(rootsOf(lent), untracked, tracked)
	if lent.Here != "" {
		survey.Instructions, err = project.Instructions(lent.Here, lent.Here, survey.Hide)
	}
	return survey, err
}

// Instructions reads the instruction files of a directory in the project.
func (s *Session) Instructions(_ context.Context, dir string) (inspection.Instructions, error) {
	if s.guards == nil {
		return inspection.Instructions{}, errRestarted
	}
	return project.Instructions(s.project.Here, dir, s.hidden)
}

// Keep starts the keeper, which answers the sandbox's supervisor.
func (s *Session) Keep(ctx context.Context, keeping inspection.Keeping) (none inspection.None, err error) {
	if s.project.Dirs == nil {
		return none, errRestarted
	}
	if s.keeper, err = keeper.Open(workspace.Workspace(s.project.Workspace), s.project.StateDir, keeping.Journal); err != nil {
		return none, err
	}
	for _, socket := range rpc.TakeFiles(ctx) {
		go s.keeper.Serve(socket, keeping.Limits, s.started)
	}
	return none, nil
}

// Fold reports the changes that were added to the journal since the last call.
func (s *Session) Fold(_ context.Context, folding inspection.Folding) (none inspection.None, _ error) {
	if s.keeper == nil {
		return none, errRestarted
	}
	found, err := s.keeper.Fold(folding.UpTo, folding.Pen)
	s.changes = append(s.changes, found.Changes...)
	for _, c := range s.folders.review(StoreOf(workspace.Workspace(s.project.Workspace)), found.Changes) {
		if (!c.IsDir() || c.Summary != "") && len(found.Shown) < maxShown {
			found.Shown = append(found.Shown, c)
		}
	}
	return none, s.report(found, err)
}

// Sum returns, as JSON, the event that summarises all the changes so far.
func (s *Session) Sum(context.Context, inspection.None) ([]byte, error) {
	if s.keeper == nil {
		return nil, errRestarted
	}
	return json.Marshal(Sum(s.folders.review(StoreOf(workspace.Workspace(s.project.Workspace)), s.changes)))
}

// SalvageNeeds returns the rights that Salvage needs, which are the keeper's.
func SalvageNeeds(dead inspection.Salvaging) (rights.Kept, error) { return keeperNeeds(dead.Writable) }

// Salvage reports the rest of a dead runner's journal.
func (s *Session) Salvage(_ context.Context, dead inspection.Salvaging) (none inspection.None, _ error) {
	return none, s.report(keeper.Salvage(workspace.Workspace(dead.Workspace), dead.StateDir, dead.Journal, dead.Folded, dead.Pen))
}

func (s *Session) report(found change.Found, err error) error {
	for rest := found.Changes; err == nil; {
		found.Changes, rest = rest[:min(len(rest), changesAtOnce)], rest[min(len(rest), changesAtOnce):]
		if _, err = inspection.RecordFound.Call(context.Background(), s.runner, found); len(rest) == 0 {
			break
		}
	}
	return err
}
