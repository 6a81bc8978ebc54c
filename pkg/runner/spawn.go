package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

const (
	// wholeShare is the room that a run's sub-agents have together. It stands for as much ram and as many processes as the run
	// itself has.
	wholeShare = 64 * cell.MaxWidth
	// promptCopies is about how often a prompt is in memory, in the runner and the broker together.
	promptCopies = 16
	// maxPrompt is about a million tokens.
	maxPrompt = 4 << 20
)

// cellGroup is a run's sub-agents.
type cellGroup struct {
	parent *run
	room   *semaphore.Weighted
	// living is held for reading by each sub-agent, so that the parent can wait for them all.
	living sync.RWMutex
	// owed maps the path of each answer that a sub-agent is working on to its *owedAnswer.
	owed     sync.Map
	siblings siblingCount
}

func newCellGroup(parent *run) *cellGroup {
	return &cellGroup{parent: parent, room: semaphore.NewWeighted(wholeShare)}
}

// wait returns once the sub-agents of a run that has ended are on record.
func (g *cellGroup) wait() {
	g.living.Lock()
	defer g.living.Unlock()
}

func (d caller) spawn(ctx context.Context, asked cell.Request) (cell.Result, error) {
	if asked.Detach {
		return d.run.cells.detach(ctx, d.call, asked)
	}
	// The sub-agent ends when its caller's connection closes or its caller's tool call is revoked, and so at the latest with the
	// turn.
	files := rpc.TakeFiles(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.call.ctx, cancel)()
	return d.run.cells.spawnOnce(ctx, d.call, asked, files, func(_ *cellDir, live func() cell.Result) cell.Result { return live() })
}

// A keeper is given a sub-agent that is ready. It calls live to run the sub-agent to its end.
type keeper func(at *cellDir, live func() cell.Result) cell.Result

// owedAnswer is an answer that a sub-agent is working on.
type owedAnswer struct {
	// detached is closed once the sub-agent runs with no caller, and done once output is set.
	detached, done chan struct{}
	output, key    string
}

// spawnOnce avoids paying for one answer twice. If a sub-agent is already working on the same answer, it waits for that one, and
// spawns only if that gives no answer.
func (g *cellGroup) spawnOnce(ctx context.Context, by *call, asked cell.Request, files []*os.File, keep keeper) (result cell.Result, err error) {
	defer rpc.CloseFiles(files)
	if by.Name != toolspec.WsExec {
		return result, fault.New(fault.Denied, "only a wsexec call may spawn").Hint("run the same command with wsexec")
	}
	if len(asked.Answer) == 0 {
		return g.spawn(ctx, by, asked, files, keep)
	}
	path, ours := filepath.Join(string(asked.Dir), string(asked.Answer)), &owedAnswer{detached: make(chan struct{}), done: make(chan struct{})}
	for {
		found, taken := g.owed.LoadOrStore(path, ours)
		if !taken {
			break
		}
		other := found.(*owedAnswer)
		var detached chan struct{}
		if asked.Detach {
			detached = other.detached
		}
		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case <-other.done:
		case <-detached:
			return cell.Result{Report: cell.Report{StopReason: cell.Detached}}, nil
		}
		if other.output != "" { // its caller may not have saved it yet
			return cell.Result{Report: cell.Report{StopReason: cell.Skipped}, Output: other.output, Key: other.key}, nil
		}
	}
	defer close(ours.done)
	defer g.owed.Delete(path)
	result, err = g.spawn(ctx, by, asked, files, func(at *cellDir, live func() cell.Result) cell.Result {
		return keep(at, func() cell.Result {
			if asked.Detach {
				close(ours.detached)
			}
			return live()
		})
	})
	ours.output, ours.key = result.Output, result.Key
	return result, err
}

// spawn runs a sub-agent until it or ctx ends. An error is a refusal: nothing was spent or recorded.
func (g *cellGroup) spawn(ctx context.Context, by *call, asked cell.Request, files []*os.File, keep keeper) (none cell.Result, err error) {
	parent := g.parent
	g.living.RLock()
	defer g.living.RUnlock()
	if parent.ended() {
		return none, context.Canceled
	}

	alone, leave := g.siblings.join(by)
	defer leave()
	def, err := LoadPrecursor(ctx, parent.turn.ws, parent.def, asked.Precursor)
	if err != nil {
		return none, badPrecursor(err)
	}
	size, err := promptSize(files)
	if err != nil {
		return none, err
	}
	share := g.share(def, size)
	if err := g.room.Acquire(ctx, share); err != nil {
		return none, err
	}
	defer g.room.Release(share)
	prompt, err := readPrompt(files[0])
	if err != nil {
		return none, err
	}
	dir, err := parent.openCellDir(string(asked.Dir), string(asked.Answer))
	if err != nil {
		return none, err
	}
	defer dir.close()

	r := newRun(parent.turn, parent, record.Run{ID: newID(), TurnID: parent.TurnID, TurnNo: parent.TurnNo}, def, dir.path)
	defer r.cancel()
	r.cellDir, r.pending.prompt = dir, prompt
	if !asked.Detach {
		r.alone = alone
	}
	defer context.AfterFunc(ctx, func() { r.end(record.Ending{StopReason: event.Cancelled}) })()
	if err = cmp.Or(r.makePlan(nil), r.ctx.Err()); err == nil && r.plan.Can.Enzymes {
		r.enzymes, err = newEnzymes(r)
	}
	if err != nil {
		return none, badPrecursor(err)
	}
	key := r.answerKey()
	if (cell.Answer{Root: dir.root, Name: dir.answer}).Stands(key) {
		return cell.Result{Report: cell.Report{StopReason: cell.Skipped}}, nil
	}
	if limit := parent.budget.sharedSoft(); limit != "" {
		return none, fault.New(fault.WrappingUp, "the turn has reached its limit of %s, so no more sub-agents can start", limit).Hint("run the same command in the next turn")
	}
	if err := dir.grantTo(r); err != nil {
		return none, err
	}
	return keep(dir, func() cell.Result { return r.runAsCell(by, key) }), nil
}

// answerKey is a hash of what a planned sub-agent's answer depends on, except the files in its directory.
func (r *run) answerKey() string {
	var schema string
	if r.schema != nil {
		schema = r.schema.Text
	}
	sum := sha256.Sum256(append(r.def.Sum(schema), r.pending.prompt...))
	return hex.EncodeToString(sum[:16])
}

// share is how much of the room a sub-agent takes.
func (g *cellGroup) share(def *definition.Definition, prompt int64) int64 {
	all := g.parent.def
	ram := max(def.RAM, promptCopies*(prompt+int64(len(def.Body))))
	part := max(float64(ram)/float64(all.RAM), float64(def.Processes)/float64(all.Processes), 1.0/cell.MaxWidth)
	if len(def.Enzymes) > 0 {
		part *= 2 // enzymes run in a second sandbox
	}
	return int64(min(part, 1) * wholeShare)
}

// runAsCell runs a planned sub-agent, and records its start and its end.
func (r *run) runAsCell(by *call, key string) cell.Result {
	began := time.Now()
	start := event.CellStart{Precursor: r.def.Name, Dir: r.dir, Model: r.def.Model, CallNo: int(by.No)}
	if inside, err := filepath.Rel(r.turn.ws.Shared().Dir, r.dir); err == nil && filepath.IsLocal(inside) {
		start.Dir = inside
	}
	begun := r.commit(func(tx record.Tx) { r.CellNo = tx.BeginCell(r.Run, start, r.cellDir.answer) })
	ending := r.supervise()
	if !r.def.OnWrap.Keeps(ending.StopReason != event.Answer) && ending.Output != "" {
		ending.Output, ending.Detail = "", cell.Discarded
		ending.Continuation = r.writeContinuation(ending)
	}
	r.cellDir.moveFalseAnswer(r)
	if begun {
		r.parent.commit(func(tx record.Tx) {
			r.conclude(tx, ending)
			tx.EndCell(r.Run, ending)
		})
	}
	rounds, spent, _ := r.budget.used()
	result := cell.Result{Output: ending.Output, Key: key, Report: cell.Report{
		CellNo: r.CellNo, StopReason: cell.StopReason(ending.StopReason), Error: ending.Error, Detail: ending.Detail,
		Rounds: rounds, Cost: spent.USD(), ElapsedMs: time.Since(began).Milliseconds(),
	}}
	if notes, written := strings.CutPrefix(ending.Continuation, r.dir+"/"); written {
		result.Continuation = &notes
	}
	return result
}
