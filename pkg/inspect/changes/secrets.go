package changes

import (
	"context"
	"path/filepath"

	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
)

// cacheOf is where the search for secrets in a directory caches its results. All spores that are lent the directory share it.
func cacheOf(stateDir, root string) string {
	return filepath.Join(stateDir, "surveys", workspace.ProjectKey(root))
}

// NewSecrets returns the secret values that have appeared since Survey, or since the last call. It may run at the same time as
// other requests.
func (s *Session) NewSecrets(_ context.Context, shown inspection.Shown) (values []string, _ error) {
	s.looking.Lock()
	defer s.looking.Unlock()
	if s.guards == nil {
		return nil, errRestarted
	}
	for _, guard := range s.guards {
		if err := guard.LookAgain(); err != nil {
			return nil, err
		}
		guard.LearnShown(shown.Command, shown.Output)
		values = append(values, guard.Learnt()...)
	}
	return values, nil
}
