// Package agent is the loop inside the sandbox: it asks the runner for a round, runs its tool calls, and asks again.
//
// It holds no key, no limit and no record, and the runner trusts it with none.
package agent

import (
	"context"
	"errors"
	"sync"

	"github.com/spore/spore/pkg/agent/tool"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

// Width is how many read-only calls run at once.
const Width = 8

// Run is the agent's loop for one run. It returns nil when the run is over or the runner has gone, without waiting for a call in
// progress.
func Run(runner *rpc.Conn, start tool.Starter) error {
	ended := make(chan error, 1)
	go func() { ended <- loop(runner, start) }()
	select {
	case <-runner.Done():
		return nil
	case err := <-ended:
		if fault.Is(err, fault.PeerGone) {
			return nil
		}
		return err
	}
}

func loop(runner *rpc.Conn, start tool.Starter) error {
	var setup protocol.Setup
	if err := runner.Call(context.Background(), protocol.AgentStart, nil, &setup); err != nil {
		return err
	}
	box := tool.New(setup, start, func(path string) (seen protocol.Seen, err error) {
		err = runner.Call(context.Background(), protocol.AgentSeen, path, &seen)
		return seen, err
	})
	box.Watch = func(piece protocol.ToolOutput) { _ = runner.Notify(protocol.AgentOutput, piece) } // the loop notices a runner that has gone
	for {
		var round protocol.Round
		if err := runner.Call(context.Background(), protocol.AgentRound, nil, &round); err != nil || round.Done {
			return err
		}
		for _, batch := range batches(round.Calls) {
			if err := runTogether(runner, box, batch, round.First); err != nil {
				return err
			}
			round.First = nil
		}
	}
}

// batches groups calls that may run together, in the model's order. A call that writes runs alone. The calls between two that
// write form one group.
func batches(calls []protocol.ToolCall) [][]protocol.ToolCall {
	if len(calls) == 1 {
		return [][]protocol.ToolCall{calls}
	}
	var all [][]protocol.ToolCall
	afterReader := false
	for _, call := range calls {
		args, err := toolspec.Parse(call.Call)
		reader := err != nil || !args.Writes()
		if reader && afterReader {
			all[len(all)-1] = append(all[len(all)-1], call)
		} else {
			all = append(all, []protocol.ToolCall{call})
		}
		afterReader = reader
	}
	return all
}

// runTogether runs a group of calls side by side. It asks the runner's permission for each call in order, and only once that call
// can start.
func runTogether(runner *rpc.Conn, box *tool.Box, calls []protocol.ToolCall, first *protocol.Permit) error {
	var running sync.WaitGroup
	room := make(chan struct{}, Width)
	failures := make([]error, len(calls))
	for i, call := range calls {
		room <- struct{}{}
		var permit protocol.Permit
		if i == 0 && first != nil {
			permit = *first
		} else if err := runner.Call(context.Background(), protocol.AgentBegin, call.No, &permit); err != nil {
			return err
		}
		run := func() {
			if !permit.Refused {
				failures[i] = runner.Notify(protocol.AgentEnd, box.Run(call, permit.Env))
			}
			<-room
		}
		if i == len(calls)-1 {
			run() // the last call needs no goroutine, which saves a lone call a switch between threads
		} else {
			running.Go(run)
		}
	}
	running.Wait()
	return errors.Join(failures...)
}
