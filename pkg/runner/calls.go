package runner

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

const (
	interrupted = "Interrupted: the turn ended before this call's result was recorded. It may have run, wholly or in part."
	neverRun    = "Not run: the turn ended before this call was approved."
	// maxEventArgs bounds the arguments that an event repeats. The calls view has them in full.
	maxEventArgs   = 64 << 10
	maxEventResult = 200
)

// call is a tool call that the model has asked for.
type call struct {
	protocol.ToolCall
	// token identifies the call to the door and to the proxy. It is valid until ctx ends,
	// which is when the run ends or the call's processes are killed.
	token  string
	ctx    context.Context
	revoke context.CancelFunc
	// env is added to the call's command.
	env []string

	// unapproved is set if the call needed permission to run, and did not get it.
	unapproved atomic.Bool

	row     int64
	started time.Time
	shown   shownOutput
	result  *protocol.ToolResult
}

// calls are a run's tool calls.
type calls struct {
	mu     sync.Mutex
	last   protocol.CallNo
	tokens map[string]*call
	// open holds the round's calls whose results have not been added to the conversation, in order.
	open []*call
	// authorising counts the calls that are in beforeCall, which runs without the lock run.step.
	authorising sync.WaitGroup
	// redirectedIn is the latest round in which the user answered a request with a message.
	redirectedIn atomic.Int64

	// run.step guards the rest. The tools ask and quiet set ending, which takes effect when the round is over.
	ending   record.Ending
	progress progress
	// lost is set once a result could not be recorded. No later result is recorded then, since it would take the lost one's place.
	lost bool
}

func (c *calls) offer(asked []message.Call) (offered []protocol.ToolCall) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, request := range asked {
		c.last++
		offered = append(offered, protocol.ToolCall{No: c.last, Call: request})
		c.open = append(c.open, &call{ToolCall: offered[len(offered)-1]})
	}
	return offered
}

func (c *calls) find(match func(*call) bool) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.open, match); at >= 0 {
		return c.open[at]
	}
	return nil
}

// answer is the call's result as the model is told it.
func (c *call) answer() message.Message {
	return message.Message{Role: message.ToolRole, CallID: c.ID, Text: c.result.Text, Media: c.result.Media, Failed: c.result.Outcome != protocol.OK}
}

// writes reports whether the call may change files. It is false for a call that cannot be parsed, since that will not run.
func (c *call) writes() bool {
	args, err := toolspec.Parse(c.Call)
	return err == nil && args.Writes()
}

func (c *call) inFlight() bool { return c.token != "" && c.result == nil }

func (c *calls) outstanding() bool { return c.find(func(*call) bool { return true }) != nil }

// running names the tool of a call in progress, if there is one.
func (c *calls) running() string {
	if found := c.find((*call).inFlight); found != nil {
		return found.Name
	}
	return ""
}

// holder returns the call that a token stands for, or nil.
func (c *calls) holder(token string) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holder := c.tokens[token]; holder != nil && holder.ctx.Err() == nil {
		return holder
	}
	return nil
}

// claim gives a token to a call that was offered to the agent. It returns nil if the call has been claimed before, or if the run
// has ended.
func (r *run) claim(no protocol.CallNo) *call {
	c := r.calls.find(func(c *call) bool { return c.No == no && c.token == "" })
	if c == nil || r.ended() {
		return nil
	}
	r.issueToken(c)
	return c
}

func (r *run) issueToken(c *call) {
	r.calls.mu.Lock()
	defer r.calls.mu.Unlock()
	c.token, c.started = door.NewToken(), time.Now()
	c.ctx, c.revoke = context.WithCancel(r.ctx)
	c.env = []string{door.TokenVariable + "=" + c.token}
	if r.calls.tokens == nil {
		r.calls.tokens = map[string]*call{}
	}
	r.calls.tokens[c.token] = c
}

// beginCall records a call, and then decides whether it may run.
func (r *run) beginCall(_ context.Context, no protocol.CallNo) (protocol.Permit, error) {
	refused := protocol.Permit{Refused: true}
	r.step.Lock()
	c := r.claim(no)
	if c == nil {
		r.step.Unlock()
		return refused, nil
	}
	r.commit(func(tx record.Tx) { r.recordStart(tx, c, toolspec.Describe(c.Call)) })
	r.calls.authorising.Add(1)
	r.step.Unlock()

	r.turn.syncTaking()
	err := r.authorise(c)
	r.calls.authorising.Done()
	if r.ended() {
		return refused, nil
	}
	if err != nil {
		r.endCall(r.ctx, protocol.ToolResult{No: no, Text: "Refused: " + err.Error(), Outcome: protocol.Refused, Error: err.Error()})
		return refused, nil
	}
	return protocol.Permit{Env: c.env}, nil
}

func (r *run) recordStart(tx record.Tx, c *call, about toolspec.Description) {
	c.row = tx.BeginCall(r.Run, r.budget.round(), c.ToolCall)
	tx.Emit(r.Run, event.ToolStart{
		Name: c.Name, Args: plain.Head(c.Args, maxEventArgs), CallID: c.ID, CallNo: int(c.No),
		Title: about.Title, Category: about.Category, Detail: about.Detail,
	})
}

func (r *run) authorise(c *call) error {
	switch {
	case len(r.def.Tools) == 0:
		return fault.New(fault.Denied, "you have no tools")
	case !slices.Contains(r.def.Tools, c.Name):
		return fault.New(fault.Denied, "there is no tool %.40q", c.Name).Hint("yours are %s", strings.Join(r.def.Tools, ", "))
	case c.Name == "quiet" && r.turn.awaited:
		return fault.New(fault.Denied, "a person waits for your answer, so give one")
	}
	return r.beforeCall(c)
}

func (r *run) endCall(_ context.Context, result protocol.ToolResult) {
	kept, notes := r.fitImages(result.Media)
	result.Media, result.Text = kept, result.Text+notes
	r.step.Lock()
	defer r.step.Unlock()
	// If the run has ended, that is what killed the command, so its result is ignored.
	if c := r.calls.find(func(c *call) bool { return c.No == result.No && c.inFlight() }); c != nil && !r.ended() {
		r.closeCall(c, result)
	}
}

// abandonCalls closes the calls that the end of the run cut short.
func (r *run) abandonCalls() {
	r.calls.authorising.Wait()
	for c := r.calls.find((*call).inFlight); c != nil; c = r.calls.find((*call).inFlight) {
		if c.unapproved.Load() {
			r.closeCall(c, protocol.ToolResult{No: c.No, Text: neverRun, Outcome: protocol.Refused, Error: "nobody approved it"})
			continue
		}
		r.closeCall(c, protocol.ToolResult{No: c.No, Text: interrupted + c.shown.soFar(), Outcome: protocol.Killed, Error: "interrupted"})
	}
}

// closeCall records a result. Results are added to the conversation in the order of their calls.
func (r *run) closeCall(c *call, result protocol.ToolResult) {
	took := time.Since(c.started)
	r.afterCall(c, &result)
	r.notePaths(c)
	if result.Outcome == protocol.Killed || result.Outcome == protocol.Refused {
		c.revoke()
	}
	if r.calls.progress.stalled(c.Call, result) {
		r.budget.markStuck()
	}
	if text, err := toolspec.Ending(c.Call); err == nil && result.Outcome == protocol.OK && r.calls.ending.StopReason != event.Question {
		switch c.Name {
		case "ask":
			r.calls.ending = record.Ending{StopReason: event.Question, Output: text}
		case "quiet":
			r.calls.ending = record.Ending{StopReason: event.Quiet, Because: text}
		}
	}
	results := r.calls.finish(c, result)
	if r.calls.lost {
		return
	}
	r.calls.lost = !r.commit(func(tx record.Tx) {
		r.recordEnd(tx, c, result, took)
		for _, message := range results {
			r.talk.say(tx, record.MessageEntry, message)
		}
	})
}

func (r *run) recordEnd(tx record.Tx, c *call, result protocol.ToolResult, took time.Duration) {
	tx.EndCall(c.row, result, took)
	c.shown.forget(tx, 0)
	if result.Seen != nil {
		tx.See(r.Run, *result.Seen)
	}
	if result.Outcome == protocol.Refused {
		tx.Emit(r.Run, event.ToolBlock{Name: c.Name, CallID: c.ID, Reason: result.Error})
	}
	tx.Emit(r.Run, event.ToolEnd{
		Name: c.Name, CallID: c.ID, CallNo: int(c.No), DurationMs: took.Milliseconds(),
		Outcome: result.Outcome, Error: result.Error, Result: plain.Head(result.Text, maxEventResult),
	})
}

// finish gives a call its result, and returns the results that are now next in order.
func (c *calls) finish(done *call, result protocol.ToolResult) (next []message.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	done.result = &result
	for ; len(c.open) > 0 && c.open[0].result != nil; c.open = c.open[1:] {
		first := c.open[0]
		next = append(next, first.answer())
		first.result, first.shown.latest = &protocol.ToolResult{}, "" // free the result's memory, since the token keeps the call alive
	}
	return next
}
