package runner

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/answer"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// run is one program in one sandbox, under limits.
type run struct {
	record.Run
	turn   *turn
	parent *run
	def    *definition.Definition
	// dir is the run's workspace.
	dir string
	// site is set for a cell, whose dir must not be opened by its path: use openRoot.
	site   *site
	budget *budget

	// ctx is cancelled by the first call of end.
	ctx     context.Context
	cancel  context.CancelFunc
	endOnce sync.Once
	ending  record.Ending

	// features fill in the plan.
	features []func(*run) error
	plan

	spare   *sandbox.Spare
	box     *sandbox.Sandbox
	model   *rpc.Conn
	network network
	lent    lent

	// step is held while the conversation changes, and through each model call.
	step  sync.Mutex
	talk  *conversation
	calls calls
	course
	batch batch
	// asking is held for reading by each request that waits for approval.
	asking sync.RWMutex
}

// plan is what features set, before anything starts.
type plan struct {
	policy sandbox.Policy
	spec   protocol.RunSpec
	// sharedCost is the limit of spec.Budget.
	sharedCost money.Micros
	// workDir is where commands start.
	workDir string
	// env is the environment of every command.
	env []string
	// libraries are the directories that the sporangium lends.
	libraries []string
	// system holds the paragraphs of the system prompt. They must not vary from turn to turn.
	system []string
	schema *answer.Schema
	// fromBroker is what the broker may send on the run's connection.
	fromBroker rpc.Table
	// program starts the run's work, which goes on until end is called. The default is spore-agent.
	program func() error
	// listen returns what should join the conversation before the next model call.
	listen func() (heard, error)

	// beforeBox runs once the run is planned, and may still change the policy.
	beforeBox []func() error
	// onReady runs once the sandbox and the broker's connection exist, before the program.
	onReady []func() error
	// beforeCall may add to a call's environment, or refuse it with an error that the model reads.
	// It may wait; the calls of a round can be here at the same time.
	beforeCall []func(*call) error
	// afterCall runs for each call that beforeCall saw, even one that was refused or cut short.
	afterCall []func(*call, *protocol.ToolResult)
	// atDoor adds the methods that a call's commands may ask for.
	atDoor []func(*call, rpc.Table)
	// awaitCells, if set, returns once the cells of a run that has ended are on record.
	awaitCells func()
	// onEnd runs last first, once nothing in the sandbox is left.
	onEnd []func(*record.Ending)
}

func newRun(t *turn, parent *run, id record.Run, def *definition.Definition, dir string) *run {
	r := &run{Run: id, turn: t, parent: parent, def: def, dir: dir, budget: &budget{limits: def.Limits}, features: features()}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.plan = plan{
		policy:     sandbox.Policy{Mode: t.mode, Programs: map[string]string{}, Files: map[string]string{}},
		spec:       protocol.RunSpec{ID: id.ID, Tree: id.TurnID, Spore: t.ws.Name},
		workDir:    dir,
		fromBroker: rpc.Table{},
	}
	return r
}

// supervise runs the program to its end. The caller then commits conclude with a record of its own.
func (r *run) supervise() record.Ending {
	if !r.ended() {
		r.startClock()
		r.fail(r.start(), StartFailed)
	}
	<-r.ctx.Done()

	if r.box != nil {
		_ = r.box.Close()
	}
	if r.awaitCells != nil {
		r.awaitCells()
	}
	r.step.Lock() // a model call that was cut short is still charged
	defer r.step.Unlock()
	r.abandonCalls()
	ending := r.ending
	for i := len(r.onEnd) - 1; i >= 0; i-- {
		r.onEnd[i](&ending)
	}
	if r.model != nil {
		r.model.Close()
	}
	if ending.StopReason.IsHard() {
		ending.Continuation = r.writeContinuation(ending)
	}
	return ending
}

// prepare plans the run, once.
func (r *run) prepare() error {
	defer func() { r.features = nil }()
	for _, feature := range r.features {
		if err := feature(r); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) start() error {
	if err := r.prepare(); err != nil {
		return err
	}
	if r.bare() {
		if err := r.connect(); err != nil {
			return err
		}
		return r.program()
	}
	for _, step := range r.beforeBox {
		if err := step(); err != nil {
			return err
		}
	}
	built := make(chan error)
	go func() {
		var err error
		r.box, err = r.spare.Start(r.ctx, r.policy)
		built <- err
	}()
	r.fail(r.connect(), StartFailed)
	if err := <-built; err != nil || r.ended() {
		return err
	}
	for _, ready := range r.onReady {
		if err := ready(); err != nil {
			return err
		}
	}
	return r.program()
}

// end settles how the run ends. Only the first call counts.
func (r *run) end(ending record.Ending) {
	r.endOnce.Do(func() {
		r.ending = ending
		r.cancel()
	})
}

func (r *run) ended() bool { return r.ctx.Err() != nil }

// fail ends the run with err, unless that is nil.
func (r *run) fail(err error, fallback fault.Type) {
	if err != nil {
		r.end(record.Ending{StopReason: event.Failed, Error: fault.From(err, fallback).Type, Detail: fault.From(err, fallback).Error()})
	}
}

// commit writes to the record. A run that cannot be recorded ends.
func (r *run) commit(body func(record.Tx)) bool {
	err := r.turn.rec.Write(body)
	r.fail(err, fault.Internal)
	return err == nil
}

func (r *run) emit(payload event.Payload) {
	r.commit(func(tx record.Tx) { tx.Emit(r.Run, payload) })
}

// conclude closes the run's part of the record.
func (r *run) conclude(tx record.Tx, ending record.Ending) {
	closeCalls(tx, r.Run)
	rounds, _, usage := r.budget.used()
	if r.parent == nil {
		tx.Tally(r.TurnNo, rounds, usage)
	}
	tx.Emit(r.Run, event.Complete{Output: ending.Output, Usage: usage, Rounds: rounds, StopReason: ending.StopReason, Because: ending.Because})
}

// callsDir is where the run's call records go, relative to its workspace.
func (r *run) callsDir() string { return filepath.Join(workspace.Calls, r.ID) }

// every calls tick at intervals until the run ends.
func (r *run) every(interval time.Duration, tick func()) {
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				tick()
			case <-r.ctx.Done():
				return
			}
		}
	}()
}
