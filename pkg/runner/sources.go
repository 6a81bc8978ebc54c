package runner

import (
	"context"
	"io"
	"slices"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/source"
)

// maxSourceCalls is how many calls to sources run at once. Any more wait.
const maxSourceCalls = 4

func (d caller) listSources(context.Context, rpc.None) (offers []source.Offer, _ error) {
	for _, s := range d.run.plan.Sources {
		offers = append(offers, s.Offer)
	}
	return offers, nil
}

func (d caller) callSource(ctx context.Context, asked source.Call) (status int, err error) {
	r := d.run
	var names []string
	for _, s := range r.plan.Sources {
		names = append(names, s.Name)
	}
	at := slices.Index(names, asked.Source)
	if at < 0 {
		return 0, fault.New(fault.Denied, "you have no source named %.80q", asked.Source).Hint("%s", suggest.Hint(asked.Source, names))
	}
	select {
	case r.sourceCalls <- struct{}{}:
		defer func() { <-r.sourceCalls }()
		return r.callSource(ctx, d.call, r.plan.Sources[at], asked)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// callSource can block on the command's pipes only until the sandbox ends.
func (r *run) callSource(ctx context.Context, c *call, from source.Source, asked source.Call) (status int, err error) {
	pipes := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(pipes)
	if len(pipes) != 2 || !isPipe(pipes[0]) || !isPipe(pipes[1]) {
		return 0, fault.New(fault.Usage, "a call to a source comes with two pipes")
	}
	if asked.Body, err = io.ReadAll(io.LimitReader(pipes[0], source.MaxBody+1)); err != nil {
		return 0, err
	}
	fetch, err := from.Request(asked)
	if err != nil {
		return 0, err
	}
	r.network.used.Store(true)
	if fetch.Call = c.No; r.ended() {
		return 0, r.ctx.Err()
	}
	err = r.model.Call(r.ctx, protocol.NetworkFetch, fetch, &status, pipes[1])
	return status, err
}
