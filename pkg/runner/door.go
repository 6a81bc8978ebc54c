package runner

import (
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/protocol/recall"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/source"
	"github.com/spore/spore/pkg/protocol/sqlarg"
	"github.com/spore/spore/pkg/record/job"
)

// caller is a tool call whose command has connected to the door, the runner's socket inside the sandbox.
type caller struct {
	run  *run
	call *call
}

// admitAtDoor returns the methods that the commands of a token's call may use. They are valid until the call is revoked.
func (r *run) admitAtDoor(token string) (rpc.Table, <-chan struct{}) {
	c := r.calls.holder(token)
	if c == nil {
		return nil, nil
	}
	d, can, table := caller{r, c}, r.plan.Can, rpc.Table{}
	for _, method := range []struct {
		name    string
		offered bool
		handler rpc.Method
	}{
		{source.MethodList, len(r.plan.Sources) > 0, rpc.Ordered(d.listSources)},
		{source.MethodCall, len(r.plan.Sources) > 0, rpc.Func(d.callSource)},
		{mcpspec.MethodList, len(r.plan.MCP) > 0, rpc.Ordered(d.listServers)},
		{mcpspec.MethodUse, len(r.plan.MCP) > 0, rpc.Func(d.useServer)},
		{sqlarg.Method, can.SQL, rpc.Func(d.query)},
		{recall.Method, can.Recall, rpc.Func(d.recall)},
		{job.MethodList, can.Jobs, rpc.Func(d.listJobs)},
		{job.MethodStart, can.Jobs, rpc.Func(d.startJob)},
		{job.MethodStop, can.Jobs, rpc.Func(d.stopJob)},
		{job.MethodSay, can.Say, rpc.Func(d.say)},
		{proposal.MethodPropose, can.Propose, rpc.Func(d.propose)},
		{proposal.MethodList, can.Propose, rpc.Func(d.listProposals)},
		{cell.Method, can.Spawn, rpc.Func(d.spawn)},
		{cell.EnzymeMethod, can.Enzymes, rpc.Func(d.runEnzyme)},
	} {
		if method.offered {
			table[method.name] = method.handler
		}
	}
	return table, c.ctx.Done()
}
