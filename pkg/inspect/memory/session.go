package memory

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/recall"
)

// How long one search waits for indexing, and for vectors. Together they fit in a command's default timeout.
const indexPatience, vectorPatience = 5 * time.Second, 15 * time.Second

// Session answers inspection.MemoryJob for one run. Its requests come one at a time.
type Session struct {
	runner    inspection.Starter
	workspace string
	index     *Index
	vectors   *Vectors
}

// NewSession opens nothing.
func NewSession(runner inspection.Starter) *Session { return &Session{runner: runner} }

// Open runs before the process is confined. Afterwards, making a file beside the index would need rights to the whole
// workspace.
func (s *Session) Open(memory inspection.Memory) (kept rights.Kept, err error) {
	s.workspace = memory.Workspace
	if memory.Model != "" {
		s.vectors = &Vectors{Model: memory.Model, Embed: s.embed, KeepsSaid: memory.Removable}
		if memory.Store != nil {
			s.vectors.Store = &Store{VectorStore: *memory.Store, Call: s.callStore}
		} else if shared, err := OpenShared(memory.Shared); err == nil {
			s.vectors.Shared = shared
		}
	}
	if s.index, err = Open(memory.Index); err == nil {
		err = s.index.db.Outside("PRAGMA temp_store = MEMORY; SELECT 1 FROM state")
	}
	return rights.Kept{Read: []string{filepath.Dir(filepath.Join(s.workspace, Dir))}}, ifDamaged(err, err)
}

// ifDamaged returns an error that makes the runner delete the index, if err shows damage. Otherwise it returns otherwise.
func ifDamaged(err, otherwise error) error {
	if fault.Is(err, fault.DatabaseUnreadable) || fault.Is(err, fault.DatabaseTooNew) {
		return fault.New(fault.MemoryIndexDamaged, "%v", err)
	}
	return otherwise
}

var errNotOpen = fault.New(fault.Internal, "the memory is not open")

// Update brings the index up to date with the notes and the conversation.
func (s *Session) Update(ctx context.Context, _ inspection.None) (updated inspection.Updated, err error) {
	if s.index == nil {
		return updated, errNotOpen
	}
	past := func(after int64) ([]inspection.Said, error) { return inspection.ReadPast.Call(ctx, s.runner, after) }
	notes := Look(s.workspace)
	if empty, unlisted := notes.Empty(); empty {
		if said, err := past(0); err == nil && len(said) == 0 {
			return inspection.Updated{Empty: true, Problems: unlisted}, nil
		}
	}
	if updated.Problems, err = s.index.Update(ctx, indexPatience, notes, past); err != nil {
		updated.Problems = append(updated.Problems, "the index could not be updated: "+err.Error())
	}
	updated.Skipped, _ = s.index.Skipped() // a search reports a broken index
	return updated, ifDamaged(err, nil)
}

// Search returns the matches by words even if the search by meaning fails.
func (s *Session) Search(ctx context.Context, asked inspection.Search) (found recall.Found, err error) {
	switch {
	case s.index == nil:
		return found, errNotOpen
	case strings.TrimSpace(asked.Text) == "":
	case s.vectors == nil:
		found.Hits, err = s.index.Search(asked.Text, asked.Limit, asked.Floor)
	default:
		ctx, cancel := context.WithTimeout(ctx, vectorPatience)
		defer cancel()
		depth := 2*asked.Limit + 10
		near, failure := s.index.Nearest(ctx, *s.vectors, asked.Text, depth, asked.Floor)
		if failure != nil {
			found.Problems = []string{"the search by meaning is incomplete: " + failure.Error()}
		}
		found.Hits, err = s.index.Search(asked.Text, depth, 0)
		found.Hits = Fuse(asked.Limit, found.Hits, near)
	}
	return found, ifDamaged(err, err)
}

// Close empties the write-ahead log, which a confined process cannot delete.
func (s *Session) Close(context.Context, inspection.None) (none inspection.None, err error) {
	if s.index == nil {
		return none, errNotOpen
	}
	if s.vectors != nil && s.vectors.Shared != nil {
		_ = s.vectors.Shared.db.Outside("PRAGMA wal_checkpoint(PASSIVE)") // others may be using it
	}
	return none, s.index.db.Outside("PRAGMA wal_checkpoint(TRUNCATE)")
}

// embed leaves the deadline to the runner, which must wait for a call's cost.
func (s *Session) embed(ctx context.Context, texts []string) ([][]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	return inspection.Embed.Call(context.WithoutCancel(ctx), s.runner, inspection.Embedding{Texts: texts, Deadline: deadline})
}

func (s *Session) callStore(ctx context.Context, call inspection.StoreCall) (inspection.StoreReply, error) {
	call.Deadline, _ = ctx.Deadline()
	return inspection.CallStore.Call(ctx, s.runner, call)
}
