package broker

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// embed makes one request, and never retries. A search of memory is better off without vectors than waiting for them.
func (r *run) embed(_ context.Context, call protocol.EmbedCall) (result protocol.EmbedResult, err error) {
	if !r.broker.enter() {
		return result, errCancelled()
	}
	defer r.broker.working.Done()
	ctx, cancel := context.WithDeadline(r.ctx, time.UnixMilli(call.Deadline))
	defer cancel()
	f := forecast{model: call.Route.Model, price: call.Route.Price}
	for _, text := range call.Texts {
		f.input.Input += message.Tokens(text)
	}
	grant, err := r.admit(ctx, f, call.Ceilings)
	if err != nil {
		return protocol.EmbedResult{Failure: fault.From(err, fault.Internal)}, nil
	}
	vectors, reply, err := llm.Embed(ctx, &http.Client{Transport: r.transport(call.Route)}, call.Route, call.Texts)
	charge, unsettled := grant.settle(&reply)
	if reply.Accepted {
		result.Charges = []protocol.Charge{charge}
	}
	result.Vectors, result.Failure = vectors, fault.From(cmp.Or(unsettled, err), fault.Internal)
	return result, nil
}
