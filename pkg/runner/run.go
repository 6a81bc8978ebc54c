package runner

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/lentdirs"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// run is one program under limits: a turn's agent, a sub-agent, or a lone command.
type run struct {
	record.Run
	turn   *turn
	parent *run
	def    *definition.Definition
	// dir is the run's workspace.
	dir string
	// cellDir is set for a sub-agent. Its dir must not be opened by path: use openRoot.
	cellDir *cellDir
	// alone is set for a sub-agent whose parent waits for it. It reports whether no other sub-agent is running or queued.
	alone  func() bool
	budget *budget

	// ctx is cancelled by the first call of end.
	ctx     context.Context
	cancel  context.CancelFunc
	endOnce sync.Once
	ending  record.Ending

	planned plan.Request
	plan    *plan.Plan
	schema  *inspection.Schema
	// policy, system and env begin as the plan's, and start completes them.
	policy sandbox.Policy
	system []string
	env    []string

	spare *sandbox.Spare
	box   *sandbox.Sandbox
	// model leads to the broker, and agent to spore-agent.
	model, agent *rpc.Conn
	// guest or command is set for a run that has one in place of spore-agent.
	guest   *guestRun
	command *loneCommand

	// Each of these is nil for a run that does not have the feature.
	changes *changeLog
	memory  *memorySearch
	cells   *cellGroup
	enzymes *enzymes
	mcp     []*mcpServer

	network     network
	lent        *lentdirs.Session
	pluginLocks []*os.File
	tools       projectTools
	// queries and sourceCalls hold a token for each query or call that is running.
	queries, sourceCalls   chan struct{}
	diskWatch, libraryList sync.Once
	// asking is held for reading by each request that waits for approval.
	asking sync.RWMutex

	// step is held while the conversation changes, and during each model call.
	step    sync.Mutex
	talk    *conversation
	pending pending
	calls   calls
	batch   batch
	// saved are the streams of the calls that have ended.
	saved []savedFile
	roundState
}

func newRun(t *turn, parent *run, id record.Run, def *definition.Definition, dir string) *run {
	r := &run{
		Run: id, turn: t, parent: parent, def: def, dir: dir, budget: &budget{limits: def.Limits},
		queries: make(chan struct{}, maxQueries), sourceCalls: make(chan struct{}, maxSourceCalls),
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// unsafe lets the run's helpers do without Landlock.
func (r *run) unsafe() bool { return r.policy.Mode == sandbox.Unsafe }

// isTurn is false for a sub-agent and for a lone command.
func (r *run) isTurn() bool { return r.parent == nil && r.command == nil }

// end decides how the run ends. Only the first call counts.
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
		r.endIfOverdue()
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
func (r *run) callsDir() string {
	if r.parent == nil { // a conversation has its own directory, further down
		return strings.TrimPrefix(r.turn.ws.Path(workspace.Calls, r.ID), r.dir+"/")
	}
	return filepath.Join(workspace.Calls, r.ID)
}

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
