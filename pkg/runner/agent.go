package runner

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	// maxOutput limits each stream of a command, unless largestFile is lower.
	maxOutput = 2 << 30
	heartbeat = 10 * time.Second
	// agentDelay lets the first request be sent before the agent competes for the CPU.
	agentDelay = 50 * time.Millisecond
)

// startAgent makes the first model call itself, so that spore-agent boots while the model thinks.
// If that call ends the run at once, as a refusal for its cost does, spore-agent is never started.
func (r *run) startAgent() error {
	var first protocol.Round
	var claimed atomic.Bool
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		first, _ = r.round(r.ctx, rpc.None{})
	}()
	select {
	case <-time.After(agentDelay):
	case <-answered:
	}
	if r.ended() {
		return nil
	}
	go r.turn.syncTaking() // so that the first tool call need not wait for the disk
	err := r.launchAgent(func(ctx context.Context, none rpc.None) (protocol.Round, error) {
		<-answered
		round := first
		if claimed.Swap(true) {
			round, _ = r.round(ctx, none)
		}
		return r.permitFirst(ctx, round), nil
	})
	select {
	case <-answered:
		for _, call := range first.Calls {
			r.prepareView(call.Name)
		}
	default:
		if r.parent == nil { // not for sub-agents: a thousand of them may be waiting, and each view is a thread
			r.prepareView(toolspec.Exec)
		}
	}
	return err
}

// permitFirst sends the first call's permit along with the round, which saves a round trip.
func (r *run) permitFirst(ctx context.Context, round protocol.Round) protocol.Round {
	if len(round.Calls) > 0 {
		permit, _ := r.beginCall(ctx, round.Calls[0].No)
		round.First = &permit
	}
	return round
}

// prepareView asks the sandbox to get ready for a tool's first command.
func (r *run) prepareView(tool string) {
	view, runs := map[string]sandbox.View{toolspec.Exec: sandbox.ReadView, toolspec.WsExec: sandbox.WriteView}[tool]
	if runs && slices.Contains(r.def.Tools, tool) {
		r.box.Prepare(view)
	}
}

func (r *run) launchAgent(round func(context.Context, rpc.None) (protocol.Round, error)) error {
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	r.agent = rpc.Serve(ours, rpc.Table{
		protocol.AgentStart:  rpc.Ordered(r.setup),
		protocol.AgentRound:  rpc.Func(round),
		protocol.AgentBegin:  rpc.Func(r.beginCall),
		protocol.AgentSeen:   rpc.Func(r.seen),
		protocol.AgentOutput: rpc.Notice(r.showOutput),
		protocol.AgentEnd:    rpc.Notice(r.endCall),
	})
	commands, err := r.box.Delegate()
	if err != nil {
		return err
	}
	defer commands.Close()
	complaints, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderr.Close()
	agent, err := r.box.Start(sandbox.Command{
		Argv: []string{filepath.Join(r.box.Dir, plan.AgentProgram)}, Env: []string{"GOMAXPROCS=1"}, Dir: r.plan.WorkDir, View: sandbox.AgentView,
	}, nil, nil, stderr, theirs, commands)
	if err != nil {
		_ = complaints.Close()
		return err
	}
	go r.watchAgent(agent, complaints)
	if r.parent == nil {
		r.every(heartbeat, r.beat)
	}
	return nil
}

// watchAgent fails the run if its agent exits before the run has ended.
func (r *run) watchAgent(agent *sandbox.Process, stderr *os.File) {
	defer stderr.Close()
	exit, err := agent.Wait()
	if r.ended() {
		return
	}
	death := fault.New(fault.AgentDied, "the sandbox has died")
	if err == nil {
		_ = stderr.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
		said, _ := io.ReadAll(io.LimitReader(stderr, 4096))
		death = fault.New(fault.AgentDied, "spore-agent ended with status %d %s", exit.Code, plain.Line(string(said), 300))
	}
	r.fail(death.Hint("send again to go on"), fault.AgentDied)
}

func (r *run) beat() { r.beatDuring(r.calls.running()) }

func (r *run) beatDuring(tool string) {
	beat := event.Heartbeat{Phase: "model", ElapsedMs: time.Since(r.budget.started).Milliseconds(), Tool: tool}
	if beat.Tool != "" {
		beat.Phase = "tool"
	}
	r.commit(func(tx record.Tx) {
		if !r.ended() {
			tx.Emit(r.Run, beat)
		}
	})
}

func (r *run) setup(context.Context, rpc.None) (protocol.Setup, error) {
	setup := protocol.Setup{
		Workspace: r.dir, Dir: r.plan.WorkDir, Calls: filepath.Join(r.dir, r.callsDir()), Writable: r.writable(), Env: r.env,
		MaxOutput: maxOutput, Images: r.def.Images.Count, ImageBytes: r.def.Images.Bytes, Schedules: r.def.ScheduleTerms(r.turn.config.Contain),
	}
	if setup.Schedules.Count > 0 {
		setup.Schedules.Addresses = r.turn.config.AddressesOpenTo(r.turn.ws.Lead().Name)
	}
	if r.policy.FileSize > 0 {
		setup.MaxOutput = min(setup.MaxOutput, r.policy.FileSize)
	}
	return setup, nil
}

func (r *run) round(context.Context, rpc.None) (protocol.Round, error) {
	r.step.Lock()
	defer r.step.Unlock()
	if r.ended() {
		return protocol.Round{Done: true}, nil
	}
	if r.calls.outstanding() {
		r.fail(fault.New(fault.AgentDied, "the agent left a call unanswered"), fault.AgentDied)
	}
	if ending := r.calls.ending; ending.StopReason != "" {
		r.end(ending)
	}
	calls := r.calls.offer(r.nextCalls())
	return protocol.Round{Calls: calls, Done: len(calls) == 0}, nil
}

// writable lists the grants that commands may change.
func (r *run) writable() (paths []string) {
	for _, grant := range r.policy.Grants {
		if grant.Access == sandbox.Writable {
			paths = append(paths, grant.Path)
		}
	}
	return paths
}
