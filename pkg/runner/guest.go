package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/guest"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

const (
	// gatewayAddress is where a third-party agent finds its provider, inside a network namespace. It is next to the proxy's
	// address.
	gatewayAddress = "127.0.0.1:61081"
	// maxGuestOutput is how much is kept of each of the agent's streams.
	maxGuestOutput = 4 << 20
)

// guestRun is a run whose program is a third-party agent.
type guestRun struct {
	*run
	agent  *guest.Template
	launch guest.Launch
	// state is the agent's own directory, within its home. Spores that share a home each have one.
	state    string
	identity string
	socket   *os.File
	// whole is one call that stands for all that the agent does, since its tool calls can be watched but not held back.
	whole *call
	// working is held by converse.
	working sync.WaitGroup

	mu sync.Mutex
	// last is the latest reply that was not an aside. refusal is the broker's latest refusal since then.
	last    *protocol.GuestReply
	refusal string
	// open holds the replies that wait for results.
	open []*openReply
	// advice is the note that ends each request.
	advice string
}

func newGuestRun(r *run) *guestRun {
	state := filepath.Join(r.turn.ws.GuestState(), r.def.Agent)
	return &guestRun{run: r, agent: r.plan.Guest, state: state, identity: r.policy.Files[plan.IdentityFile]}
}

// takeListener takes the socket of gatewayAddress. In a sandbox with its own network, that is the last of the listeners.
func (g *guestRun) takeListener() {
	if last := len(g.box.Listeners) - 1; g.policy.Mode == sandbox.Contained {
		g.socket, g.box.Listeners = g.box.Listeners[last], g.box.Listeners[:last]
	}
}

func (g *guestRun) start() (err error) {
	if err := g.askBeforeGuest(); err != nil {
		return err
	}
	g.box.Prepare(sandbox.WriteView)
	g.commit(func(tx record.Tx) { tx.Prompt(g.Run, g.def.Text, protocol.Prompt{System: g.identity}) })
	address := gatewayAddress
	if g.socket == nil {
		var port uint16
		if g.socket, port, err = egress.ListenOnLoopback(); err != nil {
			return err
		}
		address = fmt.Sprintf("127.0.0.1:%d", port)
	}
	route := g.plan.Routes[0]
	if err := g.model.Call(g.ctx, protocol.GuestWindow, route.Model, &route.Price.Window); err != nil {
		return g.brokerError(err)
	}
	key := "spore-placeholder-" + door.NewToken()
	if err := g.model.Notify(protocol.GuestServe, key, g.socket); err != nil {
		return g.brokerError(err)
	}
	g.launch = g.agent.Fill(guest.Values{
		Origin: "http://" + address, Key: key, Route: route, State: filepath.Join(g.policy.Home, g.state),
		Identity: g.identity, IdentityFile: filepath.Join(g.box.Dir, plan.IdentityFile),
	})
	g.every(heartbeat, g.beat)
	g.working.Go(func() { g.fail(g.converse(), fault.AgentFailed) })
	go func() {
		select {
		case <-g.model.Done():
			g.fail(brokerDeath(), fault.BrokerDied)
		case <-g.ctx.Done():
		}
	}()
	return nil
}

// converse takes the waiting messages, and runs the agent until it has an answer that passes.
func (g *guestRun) converse() error {
	resume := g.canResume()
	if err := g.writeConfig(); err != nil {
		return err
	}
	prompt, err := g.takeMessages()
	if err != nil || g.ended() {
		return err
	}
	go g.turn.syncTaking() // while the agent boots
	if err := g.authoriseWhole(); err != nil {
		return err
	}
	for rejections := 0; !g.ended(); rejections++ {
		output, err := g.ask(prompt, resume)
		if resume && g.budget.round() == 0 && fault.Is(err, fault.AgentFailed) {
			output, err = g.ask(prompt, false) // the agent has lost its session, so start a new one
		}
		if err != nil || g.ended() {
			return err
		}
		answer, flaw := g.judge(protocol.ModelResult{Reply: message.Message{Text: output}, Stop: g.lastStop()})
		g.noteSession(output)
		if flaw == nil {
			g.end(record.Ending{StopReason: g.answered(), Output: answer})
			break
		}
		if g.schema == nil || g.ended() || flaw.Type == fault.ModelRefused || rejections == maxRejections {
			return fault.New(flaw.Type, "%s", flaw.Message)
		}
		again := "That did not pass: " + flaw.Error() + "."
		g.commit(func(tx record.Tx) {
			g.talk.note(tx, again)
			tx.Emit(g.Run, event.Rejected{Why: flaw.Message})
		})
		if resume = len(g.launch.Resume) > 0; resume {
			prompt = notePrefix + again
		} else {
			prompt += "\n\n" + notePrefix + "You answered:\n" + output + "\n\n" + notePrefix + again
		}
	}
	return nil
}

// writeConfig makes the agent's directory, and writes its configuration again.
func (g *guestRun) writeConfig() error {
	return createIn(g.policy.Home, filepath.Join(g.state, cmp.Or(g.launch.Config, "README")), g.launch.Text)
}

// authoriseWhole puts the agent through the checks of one command, and gives it that command's token.
func (g *guestRun) authoriseWhole() error {
	tool := toolspec.Exec
	if slices.Contains(g.def.Tools, toolspec.WsExec) && g.turn.terms.Mode != record.ReadOnly {
		tool = toolspec.WsExec
	}
	args, _ := json.Marshal(map[string]string{"command": strings.Join(g.launch.Command, " ")})
	g.whole = &call{ToolCall: protocol.ToolCall{Call: message.Call{ID: "agent-" + g.ID, Name: tool, Args: string(args)}}}
	g.issueToken(g.whole)
	return g.authorise(g.whole)
}

// ask runs the agent once, and returns its answer.
func (g *guestRun) ask(prompt string, resume bool) (string, error) {
	argv := g.launch.Resume
	if !resume {
		argv, prompt = g.launch.Command, g.preface()+prompt
	} else if g.budget.round() == 0 {
		prompt = g.reminder() + prompt
	}
	g.mu.Lock()
	g.last, g.refusal = nil, ""
	g.mu.Unlock()
	command := sandbox.Command{Argv: argv, Env: g.environment(), Dir: g.plan.WorkDir, View: sandbox.WriteView}
	stdout, stderr := &Capture{Limit: maxGuestOutput}, &Capture{Limit: maxGuestOutput}
	exit, err := g.execute(command, &pipes{stdin: strings.NewReader(prompt), stdout: stdout, stderr: stderr})
	if err == nil {
		err = g.brokerError(g.model.Call(g.ctx, protocol.GuestSync, nil, nil))
	}
	if err != nil {
		return "", err
	}
	return g.verdict(exit, stdout, string(stderr.Kept))
}

// environment returns the agent's variables with no name twice, so that the template's values always win.
func (g *guestRun) environment() []string {
	return (&exec.Cmd{Env: slices.Concat(g.env, g.whole.env, []string{"PWD=" + g.plan.WorkDir}, g.launch.Env)}).Environ()
}

// execute runs a command until nothing of it is left.
func (g *guestRun) execute(command sandbox.Command, streams *pipes) (sandbox.Exit, error) {
	defer streams.copying.Wait()
	process, err := streams.start(g.run, command)
	if err != nil {
		return sandbox.Exit{}, err
	}
	exit, err := process.Wait()
	if err != nil {
		return exit, fault.New(fault.AgentDied, "the sandbox has died").Hint("send again to go on")
	}
	return exit, process.Kill()
}

// verdict returns the agent's answer or failure. It prefers the reply that the broker decoded to what the agent printed.
func (g *guestRun) verdict(exit sandbox.Exit, printed *Capture, stderr string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	stdout := strings.TrimRight(strings.ToValidUTF8(string(printed.Kept), "\uFFFD"), "\r\n")
	last := cmp.Or(g.last, &protocol.GuestReply{Undecoded: true})
	switch {
	case exit.Limit != "":
		return "", fault.New(fault.AgentDied, "%s was killed at the limit on %s", g.agent.Name, exit.Limit).Hint("raise it in the definition")
	case last.Failure == nil && !last.Undecoded && len(last.Reply.Calls) == 0 && exit.Code == 0:
		return last.Reply.Text, nil
	case g.refusal != "" && (exit.Code != 0 || stdout == ""):
		return "", fault.New(fault.Denied, "%s", g.refusal)
	case last.Failure != nil && (!last.Undecoded || exit.Code != 0 || stdout == ""):
		return "", last.Failure
	case exit.Code != 0 || stdout == "":
		said := cmp.Or(strings.TrimSpace(stderr), stdout, "it printed nothing")
		return "", fault.New(fault.AgentFailed, "%s ended with status %d and no answer: %s", g.agent.Name, exit.Code, plain.Line(plain.Tail(said, 500), 600))
	case printed.Cut:
		return "", fault.New(fault.TooLarge, "%s printed more than %s as its answer", g.agent.Name, units.FormatSize(maxGuestOutput)).Hint("have it write a file in data/out/")
	}
	return stdout, nil
}

// finish waits for the broker's last reports, and closes what the agent left open.
func (g *guestRun) finish() {
	g.working.Wait()
	if g.socket != nil {
		_ = g.socket.Close()
		ctx, cancel := context.WithTimeout(context.Background(), brokerGrace)
		defer cancel()
		if g.model.Call(ctx, protocol.GuestClose, nil, nil) != nil {
			g.turn.unsettled.Store(true)
		}
	}
	g.abandon()
	if g.whole != nil {
		g.afterCall(g.whole, &protocol.ToolResult{Outcome: protocol.OK})
	}
}
