package runner

import (
	"context"
	"io"
	"os"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/memory"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
)

// embeddingShare divides the soft cost into what a turn may spend on vectors, so that a backlog leaves money for the work.
const embeddingShare = 4

func (r *run) newVectors() *memory.Vectors {
	planned := r.plan.Memory
	e := &embedder{run: r, route: planned.Embedder, left: r.def.Limits.Cost.Soft / embeddingShare}
	vectors := &memory.Vectors{Model: planned.Embedder.Model, Embed: e.embed}
	if planned.Store.URL != nil {
		machine, _ := os.Hostname()
		vectors.Store = &memory.Store{VectorStore: planned.Store, Owner: machine + ":" + r.dir, Fetch: r.fetch}
	}
	return vectors
}

// embedder makes one call at a time.
type embedder struct {
	run   *run
	route protocol.Route
	left  money.Micros
}

func (e *embedder) embed(ctx context.Context, texts []string) ([][]float32, error) {
	r := e.run
	deadline, _ := ctx.Deadline()
	call := protocol.EmbedCall{Route: e.route, Texts: texts, Ceilings: r.ceilings(), Deadline: deadline.UnixMilli()}
	_, spent, _ := r.budget.used()
	call.Ceilings.Run = min(call.Ceilings.Run, max(1, spent+e.left))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var result protocol.EmbedResult
	// Only the end of the run stops the wait, since the call's cost comes with its result.
	if err := r.model.Call(r.ctx, protocol.BrokerEmbed, call, &result); err != nil {
		r.turn.unsettled.Store(true)
		return nil, r.brokerError(err)
	}
	for _, charge := range result.Charges {
		e.left -= charge.Cost
		r.commit(func(tx record.Tx) { r.settle(tx, []protocol.Charge{charge}) })
	}
	switch {
	case result.Failure == nil:
		return result.Vectors, nil
	case result.Failure.Type != protocol.CostLimit:
		return nil, result.Failure
	case e.route.Price.Unpriced:
		return nil, fault.New(protocol.CostLimit, "%s has no price, and so has used up this turn's money for vectors", e.route.Model).
			Hint("spore provider price gives it one")
	}
	return nil, fault.New(protocol.CostLimit, "this turn's money for vectors is spent")
}

// fetch has the broker make a request of the runner's own, which is recorded like a call to a source.
func (r *run) fetch(ctx context.Context, fetch protocol.Fetch) (status int, body []byte, err error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	defer ours.Close()
	defer context.AfterFunc(ctx, func() { _ = ours.Close() })()
	r.network.used.Store(true)
	wait, err := r.model.Start(protocol.NetworkFetch, fetch, theirs)
	if _ = theirs.Close(); err != nil {
		return 0, nil, r.brokerError(err)
	}
	body, unread := io.ReadAll(ours)
	if err := wait(ctx, &status); err != nil {
		return 0, nil, r.brokerError(err)
	}
	return status, body, unread
}
