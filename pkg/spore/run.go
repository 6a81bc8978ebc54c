package spore

import (
	"context"
	"errors"
	"sync"

	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// RunOptions say what a one-off is made from. The field Like copies a spore's definition and precursors, but not its data or
// history.
type RunOptions = DefineOptions

// Run makes a one-off, sends it a message and waits for the result. The one-off has no history, and its workspace stays
// afterwards as its record. If ctx ends first, the turn is stopped, because nobody would read its answer.
func (h *Host) Run(ctx context.Context, options RunOptions, message Message, observer Observer) (Result, error) {
	if _, err := message.row(); err != nil {
		return Result{}, err
	}
	h.Starter.Resident.Prepare(h.Config)
	defer h.Starter.Resident.Abandon()
	ws, err := scaffold.CreateOneOff(h.Config, "run", options)
	if err != nil {
		return Result{}, err
	}
	to := &recipient{host: h, ws: ws}
	defer to.close()
	defer observer.attend(ws)()
	if h.Starter.Resident == nil { // or the sender and the runner would each wait for the other to create the record
		err = to.open()
	}
	var sent Sent
	if err == nil {
		sent, err = to.send(message)
	}
	if err != nil {
		return Result{}, errors.Join(err, sandbox.RemoveTree(ws.Dir))
	}
	observer.sent(sent)
	return h.followRun(ctx, to.rec, sent, observer)
}

// FollowRun is like Follow, for a message to a one-off. It stops the turn if ctx ends first.
func (h *Host) FollowRun(ctx context.Context, sent Sent, observer Observer) (Result, error) {
	rec, err := h.record(sent.Spore)
	if err != nil {
		return Result{}, err
	}
	defer rec.Close()
	return h.followRun(ctx, rec, sent, observer)
}

func (h *Host) followRun(ctx context.Context, rec *record.Record, sent Sent, observer Observer) (Result, error) {
	stop := sync.OnceFunc(func() { _, _ = h.Stop(context.WithoutCancel(ctx), sent.Spore) })
	forget := context.AfterFunc(ctx, stop) // do not wait for follow to return: the observer may be stuck in a write
	result, err := h.follow(ctx, rec, sent, observer)
	if !forget() || err != nil || !result.Read {
		stop()
	}
	return result, err
}
