package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// changes returns the only methods by which a confined server can change a spore's record.
func (l *launcher) changes() rpc.Table {
	return rpc.Table{
		launch.MethodSend: relayed(l, send),
		launch.MethodOpen: relayed(l, func(_ context.Context, host *spore.Host, name string, o launch.Opening[spore.ConversationOptions]) (spore.Conversation, error) {
			return host.OpenConversation(name, o.Conversation, o.Options)
		}),
		launch.MethodStop: relayed(l, func(ctx context.Context, host *spore.Host, name string, _ bool) (spore.Turn, error) {
			return host.Stop(ctx, name)
		}),
		launch.MethodWrap: relayed(l, func(_ context.Context, host *spore.Host, name string, grace time.Duration) (bool, error) {
			return true, host.Wrap(name, grace)
		}),
		launch.MethodExtend: relayed(l, func(_ context.Context, host *spore.Host, name string, more launch.Extension) (bool, error) {
			return true, host.Extend(name, more.Dimension, more.Amount)
		}),
		launch.MethodAnswer: relayed(l, func(_ context.Context, host *spore.Host, name string, answer spore.Answer) (spore.Approval, error) {
			answer.Always = false // a confined server may not give a lasting permission
			return host.Answer(name, answer)
		}),
		launch.MethodDecide: relayed(l, func(_ context.Context, host *spore.Host, name string, decision spore.Decision) (spore.Proposal, error) {
			return spore.ProposalsOf(host, name).Decide(decision)
		}),
		launch.MethodReceive: relayed(l, func(_ context.Context, host *spore.Host, name string, a launch.Arrival[hook.Delivery]) (webhook.Receipt, error) {
			return webhook.Receive(host, name, hook.Hook{Name: a.Hook, Dedupe: a.Dedupe, MaxHeld: a.MaxHeld}, a.Delivery)
		}),
		launch.MethodRefusal: relayed(l, func(_ context.Context, host *spore.Host, name string, refusal launch.Refusal) (bool, error) {
			return true, webhook.NoteRefusal(host, refusal.Hook, errors.New(refusal.Why), name)
		}),
		launch.MethodTryDuty:   forSpore(l, holdDuty(false)),
		launch.MethodAwaitDuty: forSpore(l, holdDuty(true)),
		launch.MethodAttempted: relayed(l, func(_ context.Context, host *spore.Host, name string, d record.Delivery) (bool, error) {
			rec, err := lookup.Record(host.Config, name)
			if err != nil {
				return false, err
			}
			defer rec.Close()
			return true, notice.Attempted(host.Config, rec, d)
		}),
	}
}

// holdDuty takes the delivery lock, and holds it until the server closes its end of a pipe.
func holdDuty(wait bool) func(context.Context, *spore.Host, workspace.Workspace) (bool, error) {
	return func(ctx context.Context, _ *spore.Host, ws workspace.Workspace) (bool, error) {
		pipes := rpc.TakeFiles(ctx)
		duty, err := ws.Take(workspace.Delivering, wait)
		go func() {
			defer rpc.CloseFiles(append(pipes, duty))
			for _, pipe := range pipes {
				_, _ = io.Copy(io.Discard, pipe)
			}
		}()
		return duty != nil, err
	}
}

func relayed[D, R any](l *launcher, act func(context.Context, *spore.Host, string, D) (R, error)) rpc.Method {
	return forSpore(l, func(ctx context.Context, host *spore.Host, ws workspace.Workspace) ([]byte, error) {
		return launch.Answer(ctx, func(details D) (R, error) { return act(ctx, host, ws.Name, details) })
	})
}

// send sends a message for the server. It accepts no file path, and nothing that would weaken the turn's confinement.
func send(_ context.Context, host *spore.Host, name string, request launch.Sending[spore.Message]) (spore.Sent, error) {
	message := request.Message
	if message.Unsafe || message.Servers != "" {
		return spore.Sent{}, fault.New(fault.Denied, "a confined server cannot ask for an unconfined turn, or lend MCP servers")
	}
	message.Attachments = nil
	for _, file := range request.Files {
		message.Attachments = append(message.Attachments, spore.Attachment{Name: file.Name, Content: bytes.NewReader(file.Content)})
	}
	return host.Send(name, message)
}
