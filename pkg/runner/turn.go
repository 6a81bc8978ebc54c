package runner

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/runner/turnlimit"
	"github.com/spore/spore/pkg/sandbox"
)

// turn is what the runs of one turn share.
type turn struct {
	ws     workspace.Workspace
	rec    *record.Record
	config *config.Config
	row    record.Turn
	terms  record.Terms
	mode   sandbox.Mode
	broker *broker
	root   *run
	place  place

	// origin, replyTo and sent are those of its first message. The definition may have added a mode to terms.
	sent    record.Terms
	origin  record.Origin
	replyTo string
	// taken is the last message that has been added to the conversation.
	taken int64
	// takingUnsynced is set while the commit that took a message may not be on disk. syncing is held while it is put there.
	takingUnsynced atomic.Bool
	syncing        sync.Mutex
	// awaited is set once the turn holds a message whose sender expects an answer.
	awaited   bool
	steering  steering
	deadlines deadlines
	secrets   secrets
	spend     config.SpendWatch
	// unsettled is set once a model call has ended without reporting its cost, which the ledger then has to supply.
	unsettled atomic.Bool
	// accountName caches the workspace's Account, since getting that reads a file.
	accountName atomic.Pointer[string]
}

func (t *turn) account() string {
	if t.accountName.Load() == nil {
		t.accountName.Store(new(t.ws.Account()))
	}
	return *t.accountName.Load()
}

// takeTurn runs one turn to its recorded end, and reports whether it took any message.
func (s *service) takeTurn(rec *record.Record, settings *config.Config, first record.Message) (bool, error) {
	t := &turn{ws: rec.Workspace, rec: rec, config: settings, terms: first.Terms, origin: first.Origin, replyTo: first.ReplyTo, taken: first.InboxNo - 1}
	t.mode = plan.Confinement(settings, first.Unsafe)
	t.row = record.Turn{TurnID: newID(), Confinement: string(t.mode)}
	def, broken := choice.Load(t.ws)
	if broken != nil {
		def = &definition.Definition{}
	}
	t.row.Model, t.sent, t.terms.Mode = def.Model, first.Terms, first.ModeUnder(record.Mode(def.Mode))
	err := rec.Write(func(tx record.Tx) {
		tx.BeginTurn(&t.row, first)
		t.root = newRun(t, nil, t.row.Run(), def, t.ws.Shared().Dir)
		for _, dimension := range []event.Dimension{event.Rounds, event.Cost, event.Wall} {
			tx.SetBound(t.row.TurnNo, t.root.budget.bound(dimension), "start")
		}
	})
	if err != nil {
		return false, err
	}
	t.root.spare, t.steering.ceiling = s.box, def.Extend
	defer context.AfterFunc(s.ctx, func() { t.root.end(signalEnding(s.ctx)) })()
	defer t.beatWhileEnding()()
	files := t.follow()
	t.steer() // first, so that a stop withdraws messages even from a spore that cannot start
	t.root.fail(broken, fault.StartFailed)

	t.admit(s)
	defer t.place.release()
	checked := s.checked
	s.checked = nil // by a later turn it would be old
	t.root.fail(t.root.makePlan(checked), fault.StartFailed)
	ending := correctForSignal(s.ctx, t.root.supervise())
	if t.broker != nil {
		defer t.broker.close()
	}
	files.finish(ending)
	if err := t.finish(ending); err != nil {
		return false, err
	}
	s.announceEnd()
	startTracer(t.ws, settings, t.row.TurnNo)
	return t.taken > t.row.InboxFrom, t.prune()
}

// beatWhileEnding sends heartbeats from the end of the run until done is called, so that `spore stop` does not kill this runner
// meanwhile. An ending that outlasts all of its own time limits is stuck, and the heartbeats then stop. Only undoing rejected
// changes has no such limit.
func (t *turn) beatWhileEnding() (done func()) {
	ending, done := context.WithCancel(context.Background())
	context.AfterFunc(t.root.ctx, func() {
		if t.root.def.Changes != definition.Reject {
			defer time.AfterFunc(2*recordingGrace, done).Stop()
		}
		t.ws.Heartbeat(ending)
	})
	return done
}

// newID sorts by time, and is unique among all of a user's spores.
func newID() string {
	var random [5]byte
	_, _ = rand.Read(random[:])
	return fmt.Sprintf("%08x%s", time.Now().Unix(), hex.EncodeToString(random[:]))
}

// admit waits until fewer turns run than the machine allows, and starts the broker.
func (t *turn) admit(s *service) {
	if t.root.ended() {
		return
	}
	waited := false
	t.place.stateDir, t.place.pool, t.place.count = t.config.StateDir, "slots", t.config.Turns
	if t.isItem() { // an item's caller has said how many run at once, and a person's turn must not queue behind them
		t.place.pool, t.place.count = "spawn-slots", turnlimit.FitInMemory()
	}
	err := t.place.take(t.root.ctx, func() {
		waited = true
		s.discard()
		t.root.emit(event.Queued{Slots: t.place.count})
	})
	if err == nil && waited {
		err = t.rec.Write(func(tx record.Tx) { tx.Admit(t.row.TurnNo) })
	}
	if _, paused := t.config.Paused(); paused {
		t.root.end(record.Ending{StopReason: event.Cancelled, Detail: "spores are paused"})
	}
	if err == nil {
		t.broker, err = s.takeBroker(t.config, t.mode)
	}
	t.root.fail(err, fault.StartFailed)
}

// finish commits the end of the turn, and leaves the conversation ready for the next one.
func (t *turn) finish(ending record.Ending) error {
	delivered := t.root.deliverables()
	t.root.tidyOutbox()
	return t.rec.Write(func(tx record.Tx) {
		if t.unsettled.Load() {
			reconcile(tx, t.config, t.row.TurnNo)
		}
		t.root.conclude(tx, ending)
		t.taken, _ = tx.Inbox() // the commit that took a message may have failed
		t.withdraw(tx, ending)
		if t.taken > t.row.InboxFrom {
			noteEnding(tx, t.row.Run(), ending)
		}
		if len(delivered.Files) > 0 {
			tx.Deliver(t.row.Run(), delivered)
		}
		tx.EndTurn(t.row.TurnNo, ending)
	})
}

// prune removes the large data of the turns that the definition does not retain.
func (t *turn) prune() error {
	last := t.row.TurnNo - int64(t.root.def.Retain)
	if t.root.def.Retain == 0 || last < 1 {
		return nil
	}
	return t.rec.Prune(last)
}
