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
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// GuestFailed is the type of the error of a run whose third-party agent gave up.
const GuestFailed fault.Type = "AGENT_FAILED"

const (
	// gatewayAddress is the provider's, inside a network namespace. It is next to the proxy's.
	gatewayAddress = "127.0.0.1:61081"
	identityFile   = "identity.md"
	// maxGuestOutput is how much is kept of each of the agent's streams.
	maxGuestOutput = 4 << 20
)

// visit is a run whose program is a third-party agent.
type visit struct {
	*run
	agent  *guest.Template
	launch guest.Launch
	// state is the agent's own directory, within its home. Spores that share a home each have one.
	state    string
	identity string
	socket   *os.File
	// whole stands for all that the agent does, since its tool calls can be watched but not held back.
	whole *call
	// working is held by converse.
	working sync.WaitGroup

	mu sync.Mutex
	// last is the latest reply that was no aside, and refusal the broker's latest since then.
	last    *protocol.GuestReply
	refusal string
	// open holds the replies that wait for results.
	open []*openReply
	// advice is the note that ends each request.
	advice string
}

// withGuest makes the definition's agent the program. It follows every feature that adds to the system prompt.
func withGuest(r *run) (err error) {
	if r.def.Agent == "" {
		return nil
	}
	v := &visit{run: r, state: filepath.Join(".agents", r.spec.Spore, r.def.Agent), identity: strings.Join(r.system, "\n\n")}
	if v.agent, err = guest.Load(r.turn.config.Dir, r.def.Agent); err != nil {
		return err
	}
	if _, err := v.agent.Find(r.policy.Path, r.policy.Private); err != nil {
		return err
	}
	r.policy.Tools = v.agent.Programs()
	if err := cmp.Or(v.agent.Speaks(r.spec.Routes[0]), v.addRoutes()); err != nil {
		return err
	}
	if !slices.Contains(r.def.Tools, toolspec.WsExec) {
		r.freeze()
	}
	r.policy.Files[identityFile] = v.identity
	r.talk, r.program = &conversation{run: r}, v.start
	v.watch()
	if r.policy.Mode == sandbox.Contained {
		r.beforeBox = append(r.beforeBox, func() error {
			r.policy.Listen = append(r.policy.Listen, gatewayAddress)
			return nil
		})
		// It goes first, as the proxy takes every socket that it finds.
		r.onReady = slices.Insert(r.onReady, 0, func() error {
			last := len(r.box.Listeners) - 1
			v.socket, r.box.Listeners = r.box.Listeners[last], r.box.Listeners[:last]
			return nil
		})
	}
	r.onEnd = append(r.onEnd, v.leave)
	return nil
}

// addRoutes lets the agent choose among all of the definition's models.
func (v *visit) addRoutes() error {
	for _, model := range v.def.AllModels() {
		if !slices.ContainsFunc(v.spec.Routes, func(route protocol.Route) bool { return route.Model == model }) {
			route, err := v.turn.config.Route(model, v.dir)
			if err != nil {
				return err
			}
			v.spec.Routes = append(v.spec.Routes, route)
		}
	}
	return nil
}

func (v *visit) start() (err error) {
	v.box.Prepare(sandbox.WriteView)
	address := gatewayAddress
	if v.socket == nil {
		var port uint16
		if v.socket, port, err = egress.ListenOnLoopback(); err != nil {
			return err
		}
		address = fmt.Sprintf("127.0.0.1:%d", port)
	}
	key := "spore-placeholder-" + door.NewToken()
	if err := v.model.Notify(protocol.GuestServe, key, v.socket); err != nil {
		return v.brokerError(err)
	}
	v.launch = v.agent.Fill(guest.Values{
		Origin: "http://" + address, Key: key, Route: v.spec.Routes[0], State: filepath.Join(v.policy.Home, v.state),
		Identity: v.identity, IdentityFile: filepath.Join(v.box.Dir, identityFile),
	})
	v.every(heartbeat, v.beat)
	v.working.Go(func() { v.fail(v.converse(), GuestFailed) })
	go func() {
		select {
		case <-v.model.Done():
			v.fail(brokerDeath(), BrokerDied)
		case <-v.ctx.Done():
		}
	}()
	return nil
}

// converse takes the waiting messages, and runs the agent until it has an answer that passes.
func (v *visit) converse() error {
	resume := v.canResume()
	if err := v.settleIn(); err != nil {
		return err
	}
	prompt, err := v.takeMessages()
	if err != nil || v.ended() {
		return err
	}
	if err := v.authoriseWhole(); err != nil {
		return err
	}
	for rejections := 0; !v.ended(); rejections++ {
		output, err := v.ask(prompt, resume)
		if resume && v.budget.round() == 0 && fault.Is(err, GuestFailed) {
			output, err = v.ask(prompt, false) // it has lost its session
		}
		if err != nil || v.ended() {
			return err
		}
		answer, flaw := v.judge(protocol.ModelResult{Reply: message.Message{Text: output}, Stop: v.lastStop()})
		v.noteSession(output)
		if flaw == nil {
			v.end(record.Ending{StopReason: v.answered(), Output: answer})
			break
		}
		if v.schema == nil || flaw.Type == ModelRefused || rejections == maxRejections {
			return fault.New(flaw.Type, "%s", flaw.Message)
		}
		again := "That did not pass: " + flaw.Error() + "."
		v.commit(func(tx record.Tx) {
			v.talk.note(tx, again)
			tx.Emit(v.Run, event.Rejected{Why: flaw.Message})
		})
		if resume = len(v.launch.Resume) > 0; resume {
			prompt = notePrefix + again
		} else {
			prompt += "\n\n" + notePrefix + "You answered:\n" + output + "\n\n" + notePrefix + again
		}
	}
	return nil
}

// settleIn makes the agent's directory, and writes its configuration afresh.
func (v *visit) settleIn() error {
	return createIn(v.policy.Home, filepath.Join(v.state, cmp.Or(v.launch.Config, "README")), v.launch.Text)
}

// authoriseWhole puts the agent through the checks of one command, and gives it that command's token.
func (v *visit) authoriseWhole() error {
	tool := toolspec.Exec
	if slices.Contains(v.def.Tools, toolspec.WsExec) && v.turn.terms.Mode != record.ReadOnly {
		tool = toolspec.WsExec
	}
	args, _ := json.Marshal(map[string]string{"command": strings.Join(v.launch.Command, " ")})
	v.whole = &call{ToolCall: protocol.ToolCall{Call: message.Call{ID: "agent-" + v.ID, Name: tool, Args: string(args)}}}
	v.issueToken(v.whole)
	return v.authorise(v.whole)
}

// ask runs the agent once, and returns its answer.
func (v *visit) ask(prompt string, resume bool) (string, error) {
	argv := v.launch.Resume
	if !resume {
		argv, prompt = v.launch.Command, v.preface()+prompt
	} else if v.budget.round() == 0 {
		prompt = v.reminder() + prompt
	}
	v.mu.Lock()
	v.last, v.refusal = nil, ""
	v.mu.Unlock()
	command := sandbox.Command{Argv: argv, Env: v.environment(), Dir: v.workDir, View: sandbox.WriteView}
	stdout, stderr := &Capture{Limit: maxGuestOutput}, &Capture{Limit: maxGuestOutput}
	exit, err := v.execute(command, &pipes{stdin: strings.NewReader(prompt), stdout: stdout, stderr: stderr})
	if err == nil {
		err = v.brokerError(v.model.Call(v.ctx, protocol.GuestSync, nil, nil))
	}
	if err != nil {
		return "", err
	}
	return v.verdict(exit, stdout, string(stderr.Kept))
}

// environment lets the template's variables win, whichever of two with one name a program would read.
func (v *visit) environment() []string {
	return (&exec.Cmd{Env: slices.Concat(v.env, v.whole.env, []string{"PWD=" + v.workDir}, v.launch.Env)}).Environ()
}

// execute runs a command until nothing of it is left.
func (v *visit) execute(command sandbox.Command, streams *pipes) (sandbox.Exit, error) {
	defer streams.copying.Wait()
	process, err := streams.start(v.box, command)
	if err != nil {
		return sandbox.Exit{}, err
	}
	exit, err := process.Wait()
	if err != nil {
		return exit, fault.New(AgentDied, "the sandbox has died").Hint("send again to go on")
	}
	return exit, process.Kill()
}

// verdict prefers what was decoded to what the agent printed.
func (v *visit) verdict(exit sandbox.Exit, printed *Capture, stderr string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	stdout := strings.TrimRight(strings.ToValidUTF8(string(printed.Kept), "\uFFFD"), "\r\n")
	last := cmp.Or(v.last, &protocol.GuestReply{Undecoded: true})
	switch {
	case exit.Limit != "":
		return "", fault.New(AgentDied, "%s was killed at the limit on %s", v.agent.Name, exit.Limit).Hint("raise it in the definition")
	case last.Failure == nil && !last.Undecoded && len(last.Reply.Calls) == 0 && exit.Code == 0:
		return last.Reply.Text, nil
	case v.refusal != "" && (exit.Code != 0 || stdout == ""):
		return "", fault.New(fault.Denied, "%s", v.refusal)
	case last.Failure != nil && (!last.Undecoded || exit.Code != 0 || stdout == ""):
		return "", last.Failure
	case exit.Code != 0 || stdout == "":
		said := cmp.Or(strings.TrimSpace(stderr), stdout, "it said nothing")
		return "", fault.New(GuestFailed, "%s ended with status %d and no answer: %s", v.agent.Name, exit.Code, plain.Line(plain.Tail(said, 500), 600))
	case printed.Cut:
		return "", fault.New(fault.TooLarge, "%s printed more than %s as its answer", v.agent.Name, units.FormatSize(maxGuestOutput)).Hint("have it write a file in data/out/")
	}
	return stdout, nil
}

// leave waits for the broker's last reports, and closes what the agent left open.
func (v *visit) leave(*record.Ending) {
	v.working.Wait()
	if v.socket != nil {
		_ = v.socket.Close()
		ctx, cancel := context.WithTimeout(context.Background(), brokerGrace)
		defer cancel()
		if v.model.Call(ctx, protocol.GuestClose, nil, nil) != nil {
			v.turn.unsettled.Store(true)
		}
	}
	v.abandon()
	if v.whole != nil {
		for _, after := range v.afterCall {
			after(v.whole, &protocol.ToolResult{Outcome: protocol.OK})
		}
	}
}
