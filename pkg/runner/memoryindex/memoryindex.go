// Package memoryindex is the runner's side of a spore's memory. A helper reads the notes and keeps their index.
package memoryindex

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/recall"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// closeTimeout is how long the end of a run waits for the index to be closed. The index also survives a kill.
const closeTimeout = 2 * time.Second

// Index is used by one goroutine at a time.
type Index struct {
	memory inspection.Memory
	past   func(after int64) ([]inspection.Said, error)
	helper *inspection.Helper
	// empty is set while there is nothing to remember.
	empty bool
}

// New starts nothing. vectors holds inspection.Embed and inspection.CallStore, for a memory that has a Model.
func New(memory inspection.Memory, unsafe bool, past func(after int64) ([]inspection.Said, error), vectors rpc.Table) *Index {
	callbacks := rpc.Table{inspection.ReadPast.Name: inspection.ReadPast.Handler(func(_ context.Context, after int64) ([]inspection.Said, error) {
		return past(after)
	})}
	for name, method := range vectors {
		callbacks[name] = method
	}
	return &Index{memory: memory, past: past, helper: inspection.NewHelper(inspection.MemoryJob, unsafe, callbacks), empty: true}
}

// Empty reports whether the last Update found nothing to remember.
func (x *Index) Empty() bool { return x.empty }

// Update brings the index up to date, and rebuilds a damaged one. It starts no helper for a spore with nothing to remember. An
// error is added to the result's Problems.
func (x *Index) Update(ctx context.Context) (updated inspection.Updated) {
	if updated.Empty = x.hasNothing(); !updated.Empty {
		var err error
		if updated, err = call(ctx, x, inspection.UpdateMemory, inspection.None{}); fault.Is(err, fault.MemoryIndexDamaged) {
			updated, err = call(ctx, x, inspection.UpdateMemory, inspection.None{})
		}
		if x.empty = err != nil; x.empty {
			return inspection.Updated{Problems: []string{"the index could not be updated: " + err.Error()}}
		}
	}
	if x.empty = updated.Empty; x.empty {
		x.discard()
	}
	return updated
}

// hasNothing looks only at whether the notes' directory has an entry.
func (x *Index) hasNothing() bool {
	dir, err := os.OpenFile(filepath.Join(x.memory.Workspace, inspection.MemoryDir), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err == nil {
		defer dir.Close()
		_, err = dir.Readdirnames(1)
	}
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
		return false
	}
	said, err := x.past(0)
	return err == nil && len(said) == 0
}

// Search never fails. An error is added to the result's Problems.
func (x *Index) Search(ctx context.Context, search inspection.Search) (found recall.Found) {
	if x.empty {
		return found
	}
	found, err := call(ctx, x, inspection.SearchMemory, search)
	if err != nil {
		found.Problems = append(found.Problems, "the index could not be searched: "+err.Error())
	}
	return found
}

// call opens the index again if an earlier request was cut short, and deletes it if it is damaged.
func call[P, R any](ctx context.Context, x *Index, method inspection.Method[P, R], params P) (result R, err error) {
	if !x.helper.Running() {
		if _, err = inspection.OpenMemory.Call(ctx, x.helper, x.memory); err != nil {
			x.helper.Close()
		}
	}
	if err == nil {
		result, err = method.Call(ctx, x.helper, params)
	}
	if fault.Is(err, fault.MemoryIndexDamaged) {
		x.discard()
	}
	return result, err
}

// Close ends the helper.
func (x *Index) Close() {
	if x.helper.Running() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		_, _ = inspection.CloseMemory.Call(ctx, x.helper, inspection.None{})
	}
	x.helper.Close()
}

func (x *Index) discard() {
	x.helper.Close()
	x.empty = true
	if _, err := os.Lstat(x.memory.Index); err != nil {
		return
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		_ = os.Remove(x.memory.Index + suffix) // if it stays, the next open says what is wrong
	}
}
