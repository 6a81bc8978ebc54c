package changes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Call says whose changes are being recorded. With no No, they are the run's, and no one call's.
type Call struct {
	Workspace workspace.Workspace
	Run       record.Run
	No        int
	ID        string
	State     record.ChangeState
}

func (c Call) pen() string {
	return c.Workspace.Path(workspace.Quarantine, fmt.Sprintf("%d.%d", c.Run.TurnNo, c.No))
}

// between is for what happens outside any call.
func (c Call) between() Call {
	c.No, c.ID = 0, ""
	return c
}

// Found is what a snapshot has found.
type Found struct {
	Changes     []change.Change
	Quarantined []change.Caught
}

func (f *Found) sweep(guard *project.Guard, pen *project.Pen) error {
	caught, err := guard.Sweep(pen)
	for _, file := range caught {
		f.Quarantined = append(f.Quarantined, change.Caught{Dir: guard.Root, Path: file.Path, To: file.To})
	}
	return err
}

// Recorder takes the snapshots of one run. Its calls come one at a time.
type Recorder struct {
	report   func(Call, Found) error
	stateDir string
	trees    []*tree
	// gitDirs lie outside the trees. They are swept, but not recorded.
	gitDirs []*project.Guard
	call    Call
}

type tree struct {
	*snapshot.Tree
	guard   *project.Guard
	lock    *lock
	vigil   *lock
	scanned bool
}

// NewRecorder takes guards that have made their surveys. report puts what is found on record.
func NewRecorder(report func(Call, Found) error, stateDir string, trees, gitDirs []*project.Guard) *Recorder {
	r := &Recorder{report: report, stateDir: stateDir, gitDirs: gitDirs}
	// Everyone locks in the same order.
	for _, guard := range slices.SortedFunc(slices.Values(trees), func(a, b *project.Guard) int { return cmp.Compare(a.Root, b.Root) }) {
		r.trees = append(r.trees, &tree{Tree: snapshot.New(guard.Root, cacheDir(stateDir, guard.Root)), guard: guard})
	}
	return r
}

// Begin takes the locks and the first snapshot. If it succeeds, End is due. What has changed since the last call
// is the user's own, unless a command was left running in the background: then it is recorded, in doubt.
func (r *Recorder) Begin(ctx context.Context, call Call, background bool) (err error) {
	defer func() {
		if err != nil {
			r.release()
		}
	}()
	for _, t := range r.trees {
		cache := cacheDir(r.stateDir, t.guard.Root)
		if t.lock, err = take(ctx, cache); err != nil {
			return err
		}
		if info, err := t.lock.file.Stat(); err != nil || info.Size() > 0 || slices.ContainsFunc(vigils(cache), isAbandoned) {
			return cmp.Or[error](err, errSalvageDue)
		}
	}
	r.call = call
	between := call.between()
	var pen *project.Pen
	if background {
		pen = &project.Pen{Dir: between.pen()}
	}
	found, err := r.sweep(pen)
	for _, t := range r.trees {
		err = cmp.Or(err, t.catchUp(StoreOf(call.Workspace), background, &found))
	}
	err = cmp.Or(err, r.report(between, found))
	for _, t := range r.trees {
		if err == nil {
			err = t.lock.open(r.opened(call, t))
		}
	}
	return err
}

func (t *tree) catchUp(store snapshot.Store, background bool, found *Found) error {
	rules := snapshot.Rules{
		Fresh: !t.scanned, Tracked: t.guard.Tracks,
		Hidden: func(path string) bool { return t.guard.IsHidden(path) || t.guard.LooksSecret(path) },
	}
	if background && t.scanned && t.Current() {
		rules.Store = store
	}
	changes, err := t.Scan(rules)
	t.scanned = t.scanned || err == nil
	for _, c := range changes {
		c.Doubt = change.Background
		found.Changes = append(found.Changes, c)
	}
	return err
}

// sweep takes git's own directories first, so that a new worktree's .git file has something known to point at.
func (r *Recorder) sweep(pen *project.Pen) (found Found, err error) {
	for _, guard := range r.gitDirs {
		err = cmp.Or(err, found.sweep(guard, pen))
	}
	for _, t := range r.trees {
		err = cmp.Or(err, found.sweep(t.guard, pen))
	}
	return found, err
}

// End quarantines, takes the second snapshot, records the difference and releases the locks.
// If a command may still be running in the background, another Begin or else Abandon is due.
func (r *Recorder) End(background bool, written *Written) (Found, error) {
	defer r.release()
	found, err := r.sweep(&project.Pen{Dir: r.call.pen()})
	var scanned []*tree
	for _, t := range r.trees {
		err = cmp.Or(err, r.keepVigil(t, background))
		changes, failure := t.Scan(snapshot.Rules{Store: StoreOf(r.call.Workspace), Hidden: t.guard.IsHidden, Tracked: t.guard.Tracks})
		if found.Changes, err = append(found.Changes, changes...), cmp.Or(err, failure); failure == nil {
			scanned = append(scanned, t)
		}
	}
	written.doubtOthers(found.Changes)
	err = cmp.Or(err, r.report(r.call, found))
	for _, t := range scanned { // the others are left for the next holder to salvage
		err = cmp.Or(err, t.lock.close())
	}
	return found, err
}

// Abandon quarantines what background commands have planted, for a run that ends without getting the locks.
func (r *Recorder) Abandon() error {
	between := r.call.between()
	found, err := r.sweep(&project.Pen{Dir: between.pen()})
	for _, t := range r.trees {
		err = cmp.Or(err, r.keepVigil(t, false))
	}
	return cmp.Or(err, r.report(between, found))
}

func (r *Recorder) release() {
	for _, t := range r.trees {
		if t.lock != nil {
			t.lock.release()
			t.lock = nil
		}
	}
}
