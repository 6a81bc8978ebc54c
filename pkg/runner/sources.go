package runner

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/source"
)

// maxSourceCalls is how many run at once. More wait their turn.
const maxSourceCalls = 4

// withSources offers $SPORE_SOURCE. It follows withNetwork.
func withSources(r *run) error {
	reach := r.network.reach
	sources, err := r.turn.config.Sources(reach.Sources)
	if err != nil {
		return err
	}
	names := slices.Clone(reach.Sources)
	for _, plugged := range r.network.plugged {
		if !slices.Contains(names, plugged.Name) {
			names, sources = append(names, plugged.Name), append(sources, plugged)
		}
	}
	if len(sources) == 0 {
		return nil
	}
	offers := make([]source.Offer, len(sources))
	for i := range sources {
		sources[i].Pinned = reach.PinnedFor(sources[i].Name)
		offers[i] = sources[i].Offer
	}
	slots := make(chan struct{}, maxSourceCalls)
	r.atDoor = append(r.atDoor, func(c *call, table rpc.Table) {
		table[source.MethodList] = rpc.Ordered(func(context.Context, rpc.None) ([]source.Offer, error) { return offers, nil })
		table[source.MethodCall] = rpc.Func(func(ctx context.Context, asked source.Call) (int, error) {
			at := slices.Index(names, asked.Source)
			if at < 0 {
				return 0, fault.New(fault.Denied, "you have no source named %.80q", asked.Source).Hint("%s", suggest.Hint(asked.Source, names))
			}
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
				return r.callSource(ctx, c, sources[at], asked)
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		})
	})
	r.system = append(r.system, "`$SPORE_SOURCE NAME --PARAMETER VALUE` calls a source; --list and --help say more. Yours: "+strings.Join(names, ", ")+".")
	return r.lend("source", "spore-kit")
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
