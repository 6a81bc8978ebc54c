package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

const origin = record.Editor

// task is the handling of one prompt, or the following of a turn that was already running. A session runs one task at a
// time.
type task struct {
	requestID json.RawMessage
	// cancelled ends when the user asks to stop the turn, or when the editor disconnects under CancelOnExit.
	cancelled context.Context
	cancel    context.CancelFunc
	done      chan struct{}
}

// enqueue adds a task. It is called from a handler, so a cancel that arrives next always finds the task. work returns a
// function that sends the answer, which is called after the task has stopped counting as running.
func (s *session) enqueue(requestID json.RawMessage, work func(cancelled context.Context) func()) {
	parent := context.Background()
	if s.options.CancelOnExit {
		parent = s.alive
	}
	t := &task{requestID: requestID, done: make(chan struct{})}
	t.cancelled, t.cancel = context.WithCancel(parent)
	before := s.running()
	s.tasksMu.Lock()
	s.tasks = append(s.tasks, t)
	s.tasksMu.Unlock()
	s.work.Go(func() {
		for _, earlier := range before {
			<-earlier.done
		}
		answer := work(t.cancelled)
		t.cancel()
		s.tasksMu.Lock()
		defer s.tasksMu.Unlock()
		s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
		answer()
		close(t.done)
	})
}

func (s *session) running() []*task {
	s.tasksMu.Lock()
	defer s.tasksMu.Unlock()
	return slices.Clone(s.tasks)
}

func (s *session) cancelAll() []*task {
	tasks := s.running()
	for _, t := range slices.Backward(tasks) { // newest first, so that none starts when the one before it ends
		t.cancel()
	}
	return tasks
}

func (s *server) cancel(r request, params sdk.CancelNotification) error {
	if open := s.sessions[params.SessionId]; open != nil {
		open.cancelAll()
	}
	r.answer(struct{}{}, nil)
	return nil
}

func (s *server) cancelRequest(r request, params struct{ RequestID json.RawMessage }) error {
	for _, open := range s.sessions {
		for _, t := range open.running() {
			if t.requestID != nil && bytes.Equal(t.requestID, params.RequestID) {
				t.cancel()
			}
		}
	}
	r.answer(struct{}{}, nil)
	return nil
}

func (s *server) prompt(r request, params sdk.PromptRequest) error {
	open, err := s.session(params.SessionId)
	if err != nil {
		return err
	}
	message, unreadable, err := open.message(params.Prompt)
	if err != nil {
		return err
	}
	s.log.say("session %s has a prompt", open.Name)
	message.Origin = origin
	chosen, argument := findCommand(params.Prompt)
	if chosen != nil && chosen.name == compactCommand {
		chosen, message, unreadable = nil, spore.CompactMessage(argument), nil
	}
	message.Mode = open.Mode
	if chosen != nil && chosen.atOnce {
		r.answer(sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}, open.runCommand(s.alive, chosen, argument))
		return nil
	}
	servers := open.servers
	open.enqueue(r.ID, func(cancelled context.Context) func() {
		stop, err := sdk.StopReasonEndTurn, error(nil)
		switch {
		case cancelled.Err() != nil:
		case chosen != nil:
			err = open.runCommand(cancelled, chosen, argument)
		default:
			stop, err = open.runTurn(cancelled, message, servers, unreadable)
		}
		if cancelled.Err() != nil {
			stop, err = sdk.StopReasonCancelled, nil
		}
		return func() { r.answer(sdk.PromptResponse{StopReason: stop}, err) }
	})
	return nil
}

// runTurn sends a message, and shows its turn.
func (s *session) runTurn(cancelled context.Context, message spore.Message, servers []mcpspec.Server, unreadable []string) (sdk.StopReason, error) {
	view := s.newView()
	view.begin()
	for _, link := range unreadable {
		view.tell(link + " is not in the project, and the editor did not send its text, so the agent may be unable to read it.")
	}
	host, options, err := s.options.open()
	if err == nil {
		view.host, err = host, editor.RefreshSession(host, s.Name, options)
	}
	if err == nil && len(servers) > 0 {
		message.Servers, err = host.Config.LendServers(servers)
	}
	if err != nil {
		return view.finish(spore.Result{}, err)
	}
	result, err := view.follow(cancelled, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
		return host.Ask(ctx, s.Name, message, observer)
	}, false)
	if err == nil && !result.Read && result.Turn.StopReason != event.Cancelled {
		// The editor shows the message as failed, and the user will send it again. So withdraw it from the inbox.
		_, _ = host.Stop(s.alive, s.Name)
	}
	if s.options.CancelOnExit || s.alive.Err() == nil {
		host.Config.EndLoan(message.Servers)
	}
	return view.finish(result, err)
}

// attach shows a turn that was already running when its session was opened, and asks for the approvals that it waits on.
func (s *session) attach(host *spore.Host, turn spore.Turn, fromStart bool) {
	after := turn.FirstSeq - 1
	if latest, err := host.LastSeq(s.Name); err == nil && !fromStart {
		after = latest
	}
	s.enqueue(nil, func(cancelled context.Context) func() {
		view := s.newView()
		view.host, view.partial = host, !fromStart
		_, _ = view.finish(view.follow(cancelled, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
			if view.partial {
				view.askPending()
			}
			return host.Attach(ctx, s.Name, spore.AttachOptions{After: &after}, observer)
		}, true))
		return func() {}
	})
}

// follow calls wait, and stops the turn if cancelled ends meanwhile. Unless the turn is already running, the stop waits
// until the message has been sent.
func (v *view) follow(cancelled context.Context, wait func(context.Context, spore.Observer) (spore.Result, error), running bool) (spore.Result, error) {
	v.cancelled = cancelled
	ctx := context.Background()
	if !v.options.CancelOnExit {
		ctx = v.alive
	}
	stopped, disarm := make(chan struct{}), func() bool { return true }
	arm := func(spore.Sent) {
		disarm = context.AfterFunc(cancelled, func() {
			defer close(stopped)
			if _, err := v.host.Stop(context.Background(), v.Name); err != nil && !fault.Is(err, fault.NotRunning) {
				v.log.say("cannot stop %s: %v", v.Name, err)
			}
		})
	}
	if running {
		arm(spore.Sent{})
	}
	result, err := wait(ctx, spore.Observer{Sent: arm, Event: v.show})
	if !disarm() {
		<-stopped // or a late stop would end the next prompt's turn
	}
	return result, err
}
