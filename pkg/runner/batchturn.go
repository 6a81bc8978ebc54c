package runner

import (
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
)

// BatchStart is what a batch's turn begins with.
type BatchStart struct {
	// Definition is what every item runs under, and Precursor is the name that it came with.
	Definition *definition.Definition
	Precursor  string
	// Text says what was asked for, as the turn's message.
	Text  string
	Total int
	// Continues adds to the totals of the record's last batch, in place of starting new ones.
	Continues bool
}

// BatchTurn is one turn whose work is many items. It holds the workspace's lock, so it can be
// listed, followed, stopped and recovered like any other. It is safe for concurrent use.
type BatchTurn struct {
	turn    *turn
	lock    *workspace.Lock
	files   *liveFiles
	release func()
	batchNo int64
	began   time.Time
	runs    atomic.Int64

	reading sync.Mutex
	earlier *record.Answers

	mu sync.Mutex
	// next collects the items that are saved while the previous commit is in progress.
	next       *commitGroup
	committing sync.Mutex
	skipped    record.Batch
}

type commitGroup struct {
	items []*record.Item
	done  chan struct{}
	err   error
}

// BeginBatch takes over the lock, which End releases. The turn is stopped when ctx ends.
func BeginBatch(ctx context.Context, ws workspace.Workspace, lock *workspace.Lock, settings *config.Config, start BatchStart) (*BatchTurn, error) {
	rec, err := record.Open(ws)
	if err != nil {
		lock.Release()
		return nil, err
	}
	t := &turn{ws: ws, rec: rec, config: settings, origin: record.Spawned, mode: plan.Confinement(settings, false)}
	t.row = record.Turn{TurnID: newID(), Model: start.Definition.Model, Confinement: string(t.mode)}
	b := &BatchTurn{turn: t, lock: lock, began: time.Now()}
	if err = recoverTurn(rec, settings); err == nil {
		err = rec.Write(func(tx record.Tx) {
			first := record.Message{Origin: record.Spawned, Source: start.Precursor, Text: start.Text}
			first.InboxNo = tx.Append(first)
			tx.BeginTurn(&t.row, first)
			tx.Take(t.row.Run(), first.InboxNo)
			if b.batchNo = tx.LastBatch().BatchNo; b.batchNo == 0 || !start.Continues {
				b.batchNo = tx.BeginBatch(t.row.TurnNo, start.Precursor, start.Total)
			}
		})
	}
	if err != nil {
		rec.Close()
		lock.Release()
		return nil, err
	}
	b.earlier = record.AnswersBefore(t.row.TurnNo)
	// The definition's limits apply to each item. The turn's own run only handles the orders to stop and to wrap up.
	t.root = newRun(t, nil, t.row.Run(), start.Definition, ws.Dir)
	t.root.plan, t.root.budget = &plan.Plan{}, &budget{started: b.began}
	t.root.budget.limits.Wall.Soft, t.root.budget.limits.Cost.Soft = math.MaxInt64, math.MaxInt64
	forget, stopBeating := context.AfterFunc(ctx, b.Stop), t.beatWhileEnding()
	b.files, b.release = t.follow(), func() {
		forget()
		stopBeating()
	}
	return b, nil
}

// Context ends when the turn is stopped.
func (b *BatchTurn) Context() context.Context { return b.turn.root.ctx }

// Stop cuts short the items that are running.
func (b *BatchTurn) Stop() { b.turn.root.end(record.Ending{StopReason: event.Cancelled}) }

// Closed says why no further item may start, if that is so.
func (b *BatchTurn) Closed() error {
	switch root := b.turn.root; {
	case root.ended() && root.ending.Error != "":
		return fault.New(root.ending.Error, "%s", root.ending.Detail)
	case root.ended():
		return fault.New(fault.WrappingUp, "the batch was told to stop")
	case root.budget.sharedSoft() != "":
		return fault.New(fault.WrappingUp, "the batch was told to wrap up")
	}
	return nil
}

func (b *BatchTurn) newRunID() string {
	return b.turn.row.TurnID + "-" + strconv.FormatInt(b.runs.Add(1), 10)
}

// Answered returns the answer that an earlier turn has for a key, if any, and counts the item as skipped.
func (b *BatchTurn) Answered(key string) (item record.Item, found bool, err error) {
	if b.turn.row.TurnNo == 1 {
		return item, false, nil
	}
	b.reading.Lock()
	defer b.reading.Unlock()
	if err = b.turn.rec.Read(func(tx record.Tx) { item, found = b.earlier.Take(tx, key) }); found {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.skipped.Skip(&item)
	}
	return item, found, err
}

// Save returns once the item is on record. Items that arrive during one commit share the next. A failure stops the turn.
func (b *BatchTurn) Save(item *record.Item) error {
	b.mu.Lock()
	leads := b.next == nil
	if leads {
		b.next = &commitGroup{done: make(chan struct{})}
	}
	group := b.next
	group.items = append(group.items, item)
	b.mu.Unlock()
	if leads {
		b.commit(group)
	}
	<-group.done
	return group.err
}

// commitRest is the least time between two commits. On a busy batch it makes the groups large.
const commitRest = 2 * time.Millisecond

func (b *BatchTurn) commit(group *commitGroup) {
	b.committing.Lock()
	defer time.AfterFunc(commitRest, b.committing.Unlock)
	defer close(group.done)
	b.mu.Lock()
	skipped := b.skipped
	b.next, b.skipped = nil, record.Batch{}
	b.mu.Unlock()
	group.err = b.turn.rec.Write(func(tx record.Tx) { tx.AddItems(b.batchNo, b.turn.row.TurnNo, group.items, skipped) })
	b.turn.root.fail(group.err, fault.Internal)
}

// End records the turn's end. No item may be running. The given ending is used unless the turn was stopped first.
func (b *BatchTurn) End(ending record.Ending) error {
	t := b.turn
	defer t.rec.Close()
	defer t.rec.Summarize() //nolint:errcheck // it only spares readers the work, and spore view cannot leave one itself
	defer t.rec.Ring()
	defer b.lock.Release()
	defer b.release()
	t.root.end(ending)
	if t.broker != nil {
		t.broker.close()
	}
	b.files.finish(t.root.ending)
	err := t.rec.Write(func(tx record.Tx) {
		tx.AddItems(b.batchNo, t.row.TurnNo, nil, b.skipped)
		if t.unsettled.Load() {
			reconcile(tx, t.config, t.row.TurnNo)
		}
		tx.EndTurn(t.row.TurnNo, t.root.ending)
	})
	startTracer(t.ws, t.config, t.row.TurnNo)
	return err
}
