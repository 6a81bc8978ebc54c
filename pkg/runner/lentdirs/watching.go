package lentdirs

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// watching is the journal of a run that may write.
type watching struct {
	journal *workspace.Journal
	owner   journal.Owner
	// head is the journal's length while it has no change. folded is how much of the journal has been copied to the record.
	head, folded int64
	// handed are the files that are passed to the sandbox.
	handed []*os.File
}

// Watch begins a journal, makes the helper its keeper, and returns what the sandbox needs. It must be called after Survey. If it
// succeeds, Finish must be called.
func (s *Session) Watch(ctx context.Context, owner journal.Owner, limits inspection.Limits) (_ *sandbox.Watch, err error) {
	w, watch, head := &s.watching, &sandbox.Watch{}, owner.Append(nil)
	w.owner, w.head, w.folded = owner, int64(len(head)), int64(len(head))
	if w.journal, watch.Journal, err = s.rec.Workspace.NewJournal(s.project.StateDir, owner.Roots, head); err != nil {
		return nil, err
	}
	watch.Locks, err = workspace.ChangeLocks(s.project.StateDir, owner.Roots)
	if w.handed = append([]*os.File{watch.Journal}, watch.Locks...); err != nil {
		return nil, err
	}
	// Both ends block, which spares each question two trips through a poller.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	keeper := os.NewFile(uintptr(ends[0]), "keeper")
	watch.Keeper = os.NewFile(uintptr(ends[1]), "keeper")
	w.handed = append(w.handed, watch.Keeper)
	defer keeper.Close()
	for _, root := range owner.Roots {
		watch.Trees = append(watch.Trees, runlater.Rules{Root: root, Named: below(root, s.named), Ways: below(root, s.ways)})
	}
	_, err = inspection.KeepChanges.Call(ctx, s.helper, inspection.Keeping{Journal: w.journal.Name, Limits: limits}, keeper)
	return watch, err
}

func below(root string, paths []string) (relative []string) {
	for _, path := range paths {
		if rest, inside := strings.CutPrefix(path, root+"/"); inside {
			relative = append(relative, rest)
		}
	}
	return relative
}

// Fold copies the journal's new entries, up to a length, to the record as the changes of one call.
func (s *Session) Fold(ctx context.Context, length int64, callNo int, callID string) (found change.Found, err error) {
	w := &s.watching
	if length == w.folded {
		return found, nil
	}
	_, err = inspection.FoldJournal.Call(ctx, s.helper, inspection.Folding{UpTo: length, Pen: record.QuarantinePen(s.rec.Workspace, w.owner.TurnNo, callNo)})
	if found = s.parts.take(); err != nil {
		return found, err
	}
	found.CallNo, found.CallID, w.folded = callNo, callID, length
	return found, s.rec.AddFolded(w.journal.Name, w.owner, found, length)
}

// Finish records the rest of the journal, once the sandbox has ended. If the helper has failed, another takes its place.
func (s *Session) Finish(ctx context.Context, failed bool) (err error) {
	w := &s.watching
	path := s.rec.Workspace.Path(workspace.Journals, w.journal.Name)
	if info, err := os.Stat(path); err == nil && info.Size() == w.head {
		return os.Remove(path)
	}
	if !failed {
		if _, err = s.Fold(ctx, journal.End, 0, ""); err == nil {
			return nil
		}
	}
	w.close()
	return cmp.Or(err, Salvage(ctx, s.rec, s.project.StateDir, s.unsafe))
}

// Handed closes this process's copies of the sandbox's files, so that their locks end with the sandbox.
func (s *Session) Handed() { rpc.CloseFiles(s.watching.handed) }

func (w *watching) close() {
	if rpc.CloseFiles(w.handed); w.journal != nil {
		w.journal.Close()
	}
}

// Salvage records the changes of a spore's sandboxes whose runners died.
func Salvage(ctx context.Context, rec *record.Record, stateDir string, unsafe bool) error {
	return rec.SalvageJournals(func(dead record.Abandoned) (change.Found, error) {
		var parts parts
		helper := inspection.NewHelper(inspection.ProjectJob, unsafe, parts.table())
		defer helper.Close()
		_, err := inspection.SalvageJournal.Call(ctx, helper, inspection.Salvaging{
			Writable: inspection.Writable{Workspace: inspection.Workspace(rec.Workspace), StateDir: stateDir, Roots: dead.Roots},
			Journal:  dead.Name, Folded: dead.Folded, Pen: dead.Pen,
		})
		return parts.take(), err
	})
}

// parts gathers what a helper has found, which may be too much for one message.
type parts struct {
	mu    sync.Mutex
	found change.Found
}

func (p *parts) table() rpc.Table {
	return rpc.Table{inspection.RecordFound.Name: inspection.RecordFound.Handler(func(_ context.Context, part change.Found) (none inspection.None, _ error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		part.Changes = append(p.found.Changes, part.Changes...)
		p.found = part
		return none, nil
	})}
}

func (p *parts) take() (found change.Found) {
	p.mu.Lock()
	defer p.mu.Unlock()
	found, p.found = p.found, change.Found{}
	return found
}
