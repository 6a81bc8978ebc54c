package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// A turn may spend 1/embeddingShare of its soft limit on cost on vectors. So a backlog of notes leaves money for the work.
const embeddingShare = 4

// vectorCalls makes the requests that a search by meaning needs, since the helper has no keys and no network.
type vectorCalls struct {
	run *run
	// mu is held during each call, which may outlast the helper that asked for it.
	mu   sync.Mutex
	left money.Micros
}

// offer fills in how memory's vectors are made and stored, and returns the methods that the helper may call.
func (v *vectorCalls) offer(memory *inspection.Memory) rpc.Table {
	planned := v.run.plan.Memory
	ws := v.run.turn.ws
	memory.Model, memory.Shared, memory.Removable = planned.Embedder.Model, ws.Shared().Path(workspace.NoteVectors), ws.Shared() != ws
	table := rpc.Table{inspection.Embed.Name: inspection.Embed.Handler(v.embed)}
	if planned.Store.URL != nil {
		machine, _ := os.Hostname()
		memory.Store = &inspection.VectorStore{Identity: shortSum([]byte(planned.Store.URL.String())), Owner: machine + ":" + ws.Shared().Dir, CollectionField: planned.Store.CollectionField}
		table[inspection.CallStore.Name] = inspection.CallStore.Handler(v.callStore)
	}
	return table
}

func shortSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// wait returns once the last call is on record. The run has ended, so no other starts.
func (v *vectorCalls) wait() {
	v.mu.Lock()
	defer v.mu.Unlock()
}

func (v *vectorCalls) embed(ctx context.Context, asked inspection.Embedding) ([][]float32, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, route := v.run, v.run.plan.Memory.Embedder
	call := protocol.EmbedCall{Route: route, Texts: asked.Texts, Ceilings: r.ceilings(), Deadline: asked.Deadline.UnixMilli()}
	_, spent, _ := r.budget.used()
	call.Ceilings.Run = min(call.Ceilings.Run, max(1, spent+v.left))
	if err := cmp.Or(ctx.Err(), r.ctx.Err()); err != nil {
		return nil, err
	}
	var result protocol.EmbedResult
	// Only the end of the run stops the wait, since the call's cost comes with its result.
	if err := r.model.Call(r.ctx, protocol.BrokerEmbed, call, &result); err != nil {
		r.turn.unsettled.Store(true)
		return nil, r.brokerError(err)
	}
	for _, charge := range result.Charges {
		v.left -= charge.Cost
		r.commit(func(tx record.Tx) { r.settle(tx, []protocol.Charge{charge}) })
	}
	switch {
	case result.Failure == nil:
		return result.Vectors, nil
	case result.Failure.Type != fault.CostLimit:
		return nil, result.Failure
	case route.Price.Unpriced:
		return nil, fault.New(fault.CostLimit, "%s has no price, and so has used up this turn's money for embeddings", route.Model).
			Hint("set its price with spore provider price")
	}
	return nil, fault.New(fault.CostLimit, "this turn's money for embeddings is spent")
}

// callStore adds the address and the keys, so the helper can reach only the store's own paths.
func (v *vectorCalls) callStore(ctx context.Context, call inspection.StoreCall) (reply inspection.StoreReply, err error) {
	ctx, cancel := context.WithDeadline(ctx, call.Deadline)
	defer cancel()
	store, step := v.run.plan.Memory.Store, config.StoreStep(call.Step)
	address := store.URL.JoinPath(strings.ReplaceAll(store.Paths[step], "{collection}", url.PathEscape(call.Collection)))
	fetch := protocol.Fetch{Source: "memory.json", Method: "GET", URL: address.String(), Header: map[string]string{}, Keys: store.Keys, Body: call.Body}
	if len(call.Body) > 0 {
		fetch.Method, fetch.Header["Content-Type"] = "POST", "application/json"
	}
	if step == config.StoreCreate || step == config.StoreUpsert {
		fetch.Header["Idempotency-Key"] = shortSum(call.Body)
	}
	maps.Copy(fetch.Header, store.Headers)
	reply.Status, reply.Body, err = v.run.fetch(ctx, fetch)
	return reply, err
}

// fetch asks the broker to make a request for the runner itself. The request is recorded like a call to a source.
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
