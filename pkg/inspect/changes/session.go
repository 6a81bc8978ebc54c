package changes

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// changesAtOnce keeps a message to the runner within its limit.
const changesAtOnce = 50_000

// Session answers inspection.ProjectJob for one run. Its requests come one at a time, but for StopWaiting.
type Session struct {
	runner   inspection.Starter
	project  inspection.Project
	guards   []*project.Guard
	recorder *Recorder

	// waiting lets the Begin of this serial be called off, whichever of the two requests is handled first.
	mu      sync.Mutex
	serial  int
	waiting context.Context
	callOff context.CancelFunc
}

// NewSession opens nothing.
func NewSession(runner inspection.Starter) *Session { return &Session{runner: runner} }

var errNoSurvey = fault.New(fault.InspectorDied, "the process that searched the project has died").Hint("send again to go on")

// SurveyNeeds are the lent directories, the user's git settings, and the places that take what was changed.
func SurveyNeeds(lent inspection.Project) (rights.Kept, error) {
	kept := rights.Kept{Read: project.UsersGitFiles()}
	var writable []string
	for _, dir := range lent.Dirs {
		if dir.Writable {
			writable = append(writable, dir.Root)
		} else {
			kept.Read = append(kept.Read, dir.Root, cacheDir(lent.StateDir, dir.Root))
		}
	}
	if writable == nil {
		return kept, nil
	}
	ws := workspace.Workspace(lent.Workspace)
	kept.Trees = append(slices.Clone(writable), string(StoreOf(ws)), ws.Path(workspace.Quarantine))
	if err := os.MkdirAll(ws.Path(workspace.Quarantine), 0o755); err != nil {
		return kept, err
	}
	for _, root := range writable {
		kept.Trees = append(kept.Trees, cacheDir(lent.StateDir, root))
	}
	for _, dir := range kept.Trees[len(writable):] { // a right is given to a directory that exists
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return kept, err
		}
	}
	return kept, nil
}

// Survey searches the directories as the run starts.
func (s *Session) Survey(_ context.Context, lent inspection.Project) (survey inspection.Survey, err error) {
	s.project, s.guards = lent, nil
	for _, dir := range lent.Dirs {
		// Or what a dead runner's call has planted would pass for the user's own.
		if abandoned(cacheDir(lent.StateDir, dir.Root)) {
			return survey, errSalvageDue
		}
		s.guards = append(s.guards, &project.Guard{Root: dir.Root, Writable: dir.Writable, Hide: dir.Hide, Mounted: lent.Mounted})
	}
	survey.StandIns, survey.Worktrees = map[string]string{}, map[string]string{}
	var untracked, tracked []string
	for _, guard := range s.guards {
		guard.Peers = s.guards
		found, err := guard.Survey()
		if err != nil {
			return survey, err
		}
		survey.Hide = slices.Concat(survey.Hide, found.Hide, slices.Collect(maps.Keys(found.StandIns)))
		survey.ReadOnly = append(survey.ReadOnly, found.ReadOnly...)
		maps.Copy(survey.StandIns, found.StandIns)
		maps.Copy(survey.Worktrees, found.Worktrees)
		untracked, tracked = append(untracked, found.Untracked...), append(tracked, found.Tracked...)
	}
	survey.GitFiles = project.GitFiles(untracked, tracked)
	if lent.Here != "" {
		survey.Instructions, err = project.Instructions(lent.Here, survey.Hide)
	}
	return survey, err
}

func (s *Session) guardsOf(roots []string) []*project.Guard {
	return slices.DeleteFunc(slices.Clone(s.guards), func(guard *project.Guard) bool { return !guard.Writable || !slices.Contains(roots, guard.Root) })
}

// Begin is Recorder.Begin.
func (s *Session) Begin(_ context.Context, writing inspection.Writing) (none inspection.None, _ error) {
	if s.guards == nil {
		return none, errNoSurvey
	}
	if s.recorder == nil {
		s.recorder = NewRecorder(s.report, s.project.StateDir, s.guardsOf(writing.Trees), s.guardsOf(writing.GitDirs))
	}
	waiting, _ := s.wait(writing.Serial)
	return none, s.recorder.Begin(waiting, Call{
		Workspace: workspace.Workspace(s.project.Workspace), Run: record.Run(writing.Run),
		No: writing.CallNo, ID: writing.CallID, State: record.ChangeState(writing.State),
	}, writing.Background)
}

// StopWaiting has a Begin give up on a lock that it does not yet hold.
func (s *Session) StopWaiting(_ context.Context, serial int) (none inspection.None, _ error) {
	if _, callOff := s.wait(serial); callOff != nil {
		callOff()
	}
	return none, nil
}

func (s *Session) wait(serial int) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if serial > s.serial {
		s.serial = serial
		s.waiting, s.callOff = context.WithCancel(context.Background())
	}
	if serial < s.serial {
		return s.waiting, nil
	}
	return s.waiting, s.callOff
}

// End is Recorder.End.
func (s *Session) End(_ context.Context, wrote inspection.Wrote) (quarantined []string, _ error) {
	if s.recorder == nil {
		return nil, errNoSurvey
	}
	found, err := s.recorder.End(wrote.Background, WrittenBy(wrote.CallRecord))
	for _, caught := range found.Quarantined {
		quarantined = append(quarantined, caught.Path)
	}
	return quarantined, err
}

// Abandon is Recorder.Abandon.
func (s *Session) Abandon(context.Context, inspection.None) (none inspection.None, _ error) {
	if s.recorder == nil {
		return none, errNoSurvey
	}
	return none, s.recorder.Abandon()
}

func (s *Session) report(call Call, found Found) error {
	for len(found.Changes)+len(found.Quarantined) > 0 {
		some := found.Changes[:min(len(found.Changes), changesAtOnce)]
		part := change.Found{CallNo: call.No, CallID: call.ID, Changes: some, Quarantined: found.Quarantined}
		if _, err := inspection.RecordFound.Call(context.Background(), s.runner, part); err != nil {
			return err
		}
		found = Found{Changes: found.Changes[len(some):]}
	}
	return nil
}
