// Package batch runs a precursor over many items, in one record.
//
//	b, err := batch.Open(ctx, host, task, options)
//	tally, err := b.Each(source, total, width, func(at int, item input.Item, result *cell.Result, _ spawner.Tally) { ... })
//	err = b.Close(tally)
//
// An item that has an answer in the record is never run again. So to resume a batch that was killed, just run it again.
package batch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/heap"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

// Options name a batch's record, and set its limits.
type Options struct {
	// Name is the name of the record, which is stored among the one-offs. The function Name makes one.
	Name string
	// Text describes the batch in its record.
	Text string
	// Total is the number of items, if that is known. Continues adds to the record's last tally.
	Total     int
	Continues bool
	// Budget, if it has a name, is a hard limit that all batches with that budget name share.
	Budget workspace.Budget
	// Deferred sends the calls through the provider's batch API. See Collect and Submit.
	Deferred bool
	// Omitted is called when items run without something, such as a price or an image. It must be set.
	Omitted func(event.Refusal)
}

// A Worker runs one item, and fills in all of attempt except its ID and Key. An error means that the item was refused and
// nothing was spent.
type Worker func(ctx context.Context, item input.Item, attempt *record.Item) error

// Batch runs items, and saves their results in an open record. It is safe for concurrent use.
type Batch struct {
	Workspace workspace.Workspace
	// Worker may be replaced before the first item.
	Worker Worker
	// Begun tracks the running one-offs, for a Worker that starts them.
	Begun *Begun

	task *spawn.Task
	turn *runner.BatchTurn
	// asker is nil for items with tools.
	asker    *runner.Asker
	deferred bool
	waiting  int
}

// Name returns the name of a batch's record. Batches with the same identity, such as the same output path, get the same
// name.
func Name(label string, identity ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	label = strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= '0' && c <= '9' {
			return c
		}
		return '-'
	}, strings.ToLower(plain.Head(label, 20)))
	return workspace.BatchPrefix + label + "-" + hex.EncodeToString(sum[:5])
}

// Find returns the record of an earlier batch.
func Find(cfg *config.Config, name string) (ws workspace.Workspace, found bool) {
	dir, err := filepath.EvalSymlinks(filepath.Join(cfg.Home, workspace.OneOffs, name))
	return workspace.Workspace{Name: name, Dir: dir, Home: cfg.Home}, err == nil
}

// Open begins a turn in the batch's record, and makes the record if there is none. When ctx ends, running items are stopped.
func Open(ctx context.Context, host *spore.Host, task *spawn.Task, options Options) (*Batch, error) {
	cfg := host.Config
	if why, paused := cfg.Paused(); paused {
		return nil, fault.New(fault.Paused, "%s", strings.TrimSuffix("spores are paused: "+why, ": ")).Hint("spore unpause lets them run")
	}
	plan, err := runner.PlanItems(ctx, cfg, task.Def, task.Schema) // also for items with tools, so that a missing key is reported only once
	if err == nil && options.Deferred {
		err = checkDeferrable(task, plan)
	}
	if err != nil {
		return nil, err
	}
	b := &Batch{task: task, deferred: options.Deferred}
	if b.Workspace, err = findOrMake(cfg, task, options.Name); err != nil {
		return nil, err
	}
	lock, err := takeLock(ctx, b.Workspace, options.Continues)
	if err != nil {
		return nil, err
	}
	start := runner.BatchStart{Definition: task.Def, Precursor: task.Def.Name, Text: options.Text, Total: options.Total, Continues: options.Continues}
	if b.turn, err = runner.BeginBatch(ctx, b.Workspace, lock, cfg, start); err != nil {
		return nil, err
	}
	b.Begun = readBegun(b.Workspace.Path("running"))
	if len(task.Def.Tools) == 0 {
		heap.AllowGarbage()
		b.asker = b.turn.NewAsker(plan, options.Budget, options.Omitted)
		b.Worker = func(ctx context.Context, item input.Item, attempt *record.Item) error {
			b.asker.Ask(ctx, attempt, item.Text, item.Files)
			return nil
		}
		return b, nil
	}
	b.Worker = (&oneOffs{host: host, task: task, options: options, begun: b.Begun}).run
	return b, nil
}

func findOrMake(cfg *config.Config, task *spawn.Task, name string) (workspace.Workspace, error) {
	if ws, found := Find(cfg, name); found {
		return ws, nil
	}
	blueprint, err := scaffold.NewBlueprint(cfg, name, task.Like)
	if err != nil {
		return workspace.Workspace{}, err
	}
	parent := filepath.Join(cfg.Home, workspace.OneOffs)
	staged, err := scaffold.Stage(parent)
	if err != nil {
		return staged, err
	}
	defer func() { _ = sandbox.RemoveTree(staged.Dir) }()
	if err = blueprint.LayOutWithRecord(staged); err == nil {
		err = atomicfile.SyncTree(staged.Dir)
	}
	if err == nil {
		err = atomicfile.Move(staged.Dir, filepath.Join(parent, name), atomicfile.Overwrite)
	}
	if ws, found := Find(cfg, name); found { // perhaps another process has made it
		return ws, nil
	}
	return staged, fault.From(cmp.Or(err, os.ErrNotExist), fault.Internal)
}

// takeLock takes the batch's lock. It waits a second, in case a runner is closing the turn of a batch that was killed. A
// batch that continues another waits longer, for that batch to end.
func takeLock(ctx context.Context, ws workspace.Workspace, continues bool) (*workspace.Lock, error) {
	patience := time.Second
	if continues {
		patience = time.Minute
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if lock, err := ws.TryLock(); lock != nil || err != nil {
			return lock, err
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return nil, fault.New(fault.StillRunning, "this batch is already running").Hint("wait for it, or: spore stop %s", ws.Name)
		}
	}
}

// Key returns a hash of all that an item's answer depends on. It reads the item's files.
func Key(task *spawn.Task, item input.Item) (string, error) {
	hash := sha256.New()
	id := item.ID
	if item.Numbered {
		id = ""
	}
	fmt.Fprintf(hash, "%x %q %d %s", task.Sum, id, len(item.Text), item.Text)
	for _, attached := range item.Files {
		name := cmp.Or(attached.Name, attached.Path)
		file, err := os.OpenFile(attached.Path, textfile.ReadFlags, 0)
		if err != nil {
			return "", textfile.OpenError(name, err)
		}
		info, err := file.Stat()
		if err == nil && !info.Mode().IsRegular() {
			err = errors.New("it is not a file")
		} else if err == nil {
			fmt.Fprintf(hash, " %q %d ", filepath.Base(name), info.Size())
			_, err = io.Copy(hash, file)
		}
		if _ = file.Close(); err != nil {
			return "", textfile.OpenError(name, err)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), nil
}

// Run runs an item even if the record has an answer for it. It returns once the result is recorded.
func (b *Batch) Run(ctx context.Context, item input.Item, key string) *cell.Result {
	return b.save(b.attempt(ctx, item, key))
}

func (b *Batch) attempt(ctx context.Context, item input.Item, key string) record.Item {
	if err := b.turn.Closed(); err != nil {
		return notRun(item, cell.Left, err)
	}
	began, attempt := time.Now(), record.Item{ID: item.ID, Key: key}
	if err := b.Worker(ctx, item, &attempt); err != nil {
		attempt = notRun(item, cell.Refused, err)
	}
	// Record an interrupt in the same way, whichever process noticed it first. A deferred batch that was cancelled at the
	// provider does not count as interrupted.
	if attempt.StopReason == event.Cancelled || attempt.Error == fault.Cancelled && !attempt.Deferred {
		attempt.Ending = record.Ending{StopReason: event.Cancelled}
	}
	attempt.DurationMs = time.Since(began).Milliseconds()
	return attempt
}

func notRun(item input.Item, reason cell.StopReason, err error) record.Item {
	failure := fault.From(err, fault.Internal)
	return record.Item{ID: item.ID, Ending: record.Ending{StopReason: event.StopReason(reason), Error: failure.Type, Detail: failure.Error()}}
}

// leaveIfUnpaid marks an item as not run (cell.Left) if there was no money for its first call. Its error still stops the
// batch.
func (b *Batch) leaveIfUnpaid(attempt *record.Item) {
	cause := attempt.Error
	if attempt.StopReason == event.Spend.Hard() {
		cause = fault.SpendLimit
	}
	if (cause == fault.BudgetSpent || cause == fault.SpendLimit) && attempt.Output == "" && attempt.Cost == 0 && len(attempt.Charges) == 0 {
		attempt.StopReason, attempt.Error = event.StopReason(cell.Left), cause
		if attempt.OneOff != "" {
			b.Begun.forget(attempt.Key, attempt.OneOff)
		}
	}
}

// save records an attempt, unless the item was not run.
func (b *Batch) save(attempt record.Item) *cell.Result {
	if attempt.StopReason == event.StopReason(cell.Left) {
		return b.result(attempt)
	}
	result := b.result(attempt)
	if err := b.turn.Save(&attempt); err != nil {
		result.Fail(cell.Failed, err)
	} else if attempt.OneOff != "" {
		b.Begun.forget(attempt.Key, attempt.OneOff)
	}
	return result
}

// Context ends when the batch is stopped.
func (b *Batch) Context() context.Context { return b.turn.Context() }

func (b *Batch) result(attempt record.Item) *cell.Result {
	result := &cell.Result{Output: attempt.Output, Report: cell.Report{
		Precursor: b.task.Def.Name, Dir: b.Workspace.Dir, StopReason: cell.StopReason(attempt.StopReason), Error: attempt.Error, Detail: attempt.Detail,
		Rounds: attempt.Rounds, Cost: attempt.Cost.USD(), ElapsedMs: attempt.DurationMs,
	}}
	if attempt.OneOff != "" {
		result.Dir = filepath.Join(b.Workspace.Home, workspace.OneOffs, attempt.OneOff)
	}
	if attempt.Continuation != "" {
		result.Continuation = &attempt.Continuation
	}
	return result
}

// placed is an item with its position in the source, and its earlier result if it has one.
type placed struct {
	input.Item
	at      int
	earlier *cell.Result
}

// Each runs the items, and calls ended once with each item's result. The calls come one at a time, in any order. An item
// that an earlier run answered gets its earlier result. Once a failure has stopped the batch, the remaining items end as
// cell.Left.
func (b *Batch) Each(source input.Source, total, width int, ended func(at int, item input.Item, result *cell.Result, tally spawner.Tally)) (tally spawner.Tally, err error) {
	unlessAnswered := func(item *placed, otherwise func(key string) *cell.Result) *cell.Result {
		key, err := Key(b.task, item.Item)
		if err != nil {
			return b.save(notRun(item.Item, cell.Refused, err))
		}
		earlier, found, err := b.turn.Answered(key)
		if err != nil {
			return b.save(notRun(item.Item, cell.Refused, err))
		} else if !found {
			return otherwise(key)
		}
		item.earlier = b.result(earlier)
		return &cell.Result{Report: cell.Report{StopReason: cell.Skipped}}
	}
	at := 0
	tally = spawner.Pool[*placed]{
		Width: width,
		Run: func(item *placed) *cell.Result {
			return unlessAnswered(item, func(key string) *cell.Result {
				attempt := b.attempt(b.Context(), item.Item, key)
				b.leaveIfUnpaid(&attempt)
				result := b.save(attempt)
				if attempt.Counted > 0 { // the item reports its whole cost, but the tally adds only the new part
					whole := *result
					item.earlier, result.Cost = &whole, (attempt.Cost - attempt.Counted).USD()
				}
				return result
			})
		},
		Leave: func(item *placed) *cell.Result {
			return unlessAnswered(item, func(string) *cell.Result { return &cell.Result{Report: cell.Report{StopReason: cell.Left}} })
		},
		Ended: func(item *placed, result *cell.Result, tally spawner.Tally) {
			ended(item.at, item.Item, cmp.Or(item.earlier, result), tally)
		},
	}.Each(func(yield func(*placed) bool) {
		for item, failure := range source {
			if err = failure; err != nil || !yield(&placed{Item: item, at: at}) {
				return
			}
			at++
		}
	}, total)
	if err == nil && at != total {
		err = fault.New(fault.EditConflict, "the input changed while the batch ran").Hint("run it again; no answer is lost")
	}
	return tally, err
}

// Close ends the batch's turn with the tally. No item may still be running.
func (b *Batch) Close(tally spawner.Tally) error {
	ending := record.Ending{StopReason: event.Answer, Output: tally.String()}
	switch {
	case tally.Stopped != nil:
		ending = record.Ending{StopReason: event.Failed, Error: cmp.Or(tally.Stopped.Error, fault.SpendLimit), Detail: tally.String() + ": " + tally.Stopped.Detail}
	case b.waiting > 0:
		ending.Output += fmt.Sprintf(", %d at the provider", b.waiting)
	case tally.Status != 0:
		ending = record.Ending{StopReason: event.Failed, Error: fault.Unanswered, Detail: tally.String()}
	}
	return b.turn.End(ending)
}
