package runner

import (
	"cmp"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/scheduledir"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// supervise takes a planned run from its start to its end. The caller must then call conclude, in a transaction of its own.
func (r *run) supervise() record.Ending {
	if !r.ended() {
		r.startClock()
		r.fail(r.start(), fault.StartFailed)
	}
	<-r.ctx.Done()
	return r.cleanUp()
}

// start returns once the run's program is running. The program runs until end is called.
func (r *run) start() error {
	if r.plan.NoSandbox {
		return r.runWithoutSandbox()
	}
	if err := r.askForTrust(); err != nil {
		return err
	}
	for _, refusal := range r.plan.Refusals {
		r.emit(refusal)
	}
	if err := r.prepareFiles(); err != nil {
		return err
	}
	if err := r.prepareServices(); err != nil {
		return err
	}
	if err := r.buildSandbox(); err != nil || r.ended() {
		return err
	}
	if err := r.openSandbox(); err != nil {
		return err
	}
	switch {
	case r.command != nil:
		return r.command.start()
	case r.guest != nil:
		return r.guest.start()
	}
	return r.startAgent()
}

// prepareFiles makes what the plan grants, and finds what must be hidden in the lent directories.
func (r *run) prepareFiles() error {
	if r.parent == nil {
		if err := r.turn.ws.Prepare(); err != nil {
			return err
		}
	}
	r.lendOutbox()
	if r.plan.Can.Schedules {
		if err := scheduledir.Lend(r.dir); err != nil {
			return err
		}
	}
	if err := r.survey(); err != nil {
		return err
	}
	return r.installPlugins()
}

// prepareServices sets up what the runner does for the program.
func (r *run) prepareServices() error {
	if r.plan.Guest != nil {
		r.guest, r.talk = newGuestRun(r), &conversation{run: r}
	}
	for _, server := range r.plan.MCP {
		r.mcp = append(r.mcp, &mcpServer{MCPServer: server, keepers: map[bool]*mcpKeeper{}})
	}
	if r.isTurn() {
		r.turn.config.EndLoan(r.turn.terms.Servers) // the plan has the sender's servers now
	}
	if r.plan.Can.Spawn {
		r.cells = newCellGroup(r)
	}
	if r.plan.Can.Skills {
		r.searchSkills()
	}
	if r.plan.Memory != nil {
		r.memory = startMemory(r)
	}
	return r.startChangeLog()
}

// buildSandbox connects to the broker while the sandbox is built.
func (r *run) buildSandbox() error {
	if err := r.linkNetwork(); err != nil {
		return err
	}
	if r.guest != nil && r.policy.Mode == sandbox.Contained {
		r.policy.Listen = append(r.policy.Listen, gatewayAddress)
	}
	if r.plan.ReadOnly {
		r.freezeGrants()
	}
	built := make(chan error)
	go func() {
		var err error
		r.box, err = r.spare.Start(r.ctx, r.policy)
		built <- err
	}()
	r.fail(r.connect(), fault.StartFailed)
	return <-built
}

// openSandbox serves the sandbox's sockets, and sets up whatever depends on its paths.
func (r *run) openSandbox() error {
	r.turn.deadlines.add(r.box, r)
	if r.changes != nil {
		r.lent.Handed()
	}
	if r.guest != nil {
		r.guest.takeListener() // first, as the proxy takes every socket that is left
	}
	if err := r.network.link.Serve(r.model, r.box); err != nil {
		return err
	}
	r.env = r.environment()
	r.tellShortfalls()
	r.watchHiddenFiles()
	r.watchPorts()
	if r.plan.Can.Skills {
		if err := r.listSkills(); err != nil {
			return err
		}
	}
	go door.Serve(r.box.Door, r.admitAtDoor)
	return nil
}

// beforeCall completes a call's environment, or refuses the call with an error that the model reads.
// It may wait, and the calls of a round can be here at the same time.
func (r *run) beforeCall(c *call) error {
	if c.Name == toolspec.Exec {
		c.env = append(c.env, r.scratchCaches()...)
	}
	c.env = append(c.env, r.network.link.ProxyEnv(c.token)...)
	if err := r.coverReplaced(); err != nil {
		return err
	}
	if err := r.refuseEarlyEnd(c); err != nil {
		return err
	}
	r.diskWatch.Do(r.watchDisk)
	if err := r.applyMode(c); err != nil {
		return err
	}
	r.renewLibraryList(c)
	return nil
}

// afterCall may change a result. It runs for every call, even one that was refused or cut short.
func (r *run) afterCall(c *call, result *protocol.ToolResult) {
	if err := cmp.Or(r.coverReplaced(), r.learnSecrets(c.Args, result.Text)); err != nil { // the call may have read a secret
		*result = protocol.ToolResult{No: c.No, Text: interrupted, Outcome: protocol.Killed, Error: err.Error()}
	}
	r.network.explainFailures(c, result)
	r.tellPorts(result)
	r.tellUnsigned(c, result)
	r.scrubResult(c, result)
	if r.changes != nil {
		r.changes.afterCall(c, result)
	}
}

// cleanUp runs after the end of a run, however far the start had got.
func (r *run) cleanUp() record.Ending {
	if r.box != nil {
		r.stopServers()
		_ = r.box.Close()
	}
	if r.cells != nil {
		r.cells.wait()
	}
	r.step.Lock() // waits for a model call that was cut short, which is still charged
	defer r.step.Unlock()
	r.abandonCalls()
	r.scrubSaved(r.saved)
	if r.agent != nil {
		r.agent.Close()
	}

	// Nothing runs in the sandbox now, so its changes are final.
	ending := r.ending
	if r.changes != nil {
		r.changes.finish(&ending)
	}
	r.asking.Lock() // never unlocked: no request for approval may outlive the record
	if r.guest != nil {
		r.guest.finish()
	}
	if r.enzymes != nil {
		r.enzymes.close()
	}
	if r.memory != nil {
		r.memory.finish()
	}
	r.closeNetwork()
	if r.lent != nil {
		r.lent.Close()
	}
	rpc.CloseFiles(r.pluginLocks)
	r.tools.slot.Release()
	r.stopClock()
	if r.model != nil {
		r.model.Close()
	}
	if ending.StopReason.IsHard() {
		ending.Continuation = r.writeContinuation(ending)
	}
	return ending
}
