package runner

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// maxFailures is how many failed connections are explained to the model with one result.
const maxFailures = 5

// viaSocket marks a connection to a Unix socket, which does not pass through the proxy. Its host is a path.
const viaSocket protocol.Via = "socket"

// network is a run's connection to the proxy, and its open ports.
type network struct {
	link  *egress.Link
	ports ports
	// used is set once the broker may have a connection to report.
	used     atomic.Bool
	socketNo atomic.Int64

	mu       sync.Mutex
	failures map[protocol.CallNo][]string
	// answers maps a host to the func() bool that gives the user's answer. Only the turn's own run uses it, so a hundred
	// sub-agents ask about a host once.
	answers sync.Map
}

// linkNetwork adds the proxy to the sandbox's policy. It waits for the broker only if the sandbox has to trust its CA.
func (r *run) linkNetwork() error {
	spec := r.plan.Network.Spec
	if more := r.plan.Network.PluginRules; len(more) > 0 {
		spec.Policy = netrule.NewPolicy(slices.Concat(spec.Policy.Rules, more))
	}
	var authority string
	if egress.OpensTLS(spec) {
		if err := r.connect(); err != nil {
			return err
		}
		if err := r.model.Call(r.ctx, protocol.NetworkAuthority, nil, &authority); err != nil {
			return err
		}
	}
	r.policy.OnSocket = r.recordSocket
	r.network.link = egress.Plan(spec, authority, r.turn.config.Env, &r.policy)
	return nil
}

// closeNetwork waits for the broker to report the connections that are still open.
func (r *run) closeNetwork() {
	r.network.ports.close()
	if r.network.used.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), brokerGrace)
		defer cancel()
		_ = r.model.Call(ctx, protocol.NetworkClose, nil, nil) // a dead broker has nothing more to report
	}
}

// networkCaller returns the call that a token belongs to. A forwarded connection has no token. It is attributed to the call in
// progress, if there is exactly one.
func (r *run) networkCaller(_ context.Context, token string) (protocol.CallNo, error) {
	r.network.used.Store(true)
	if token == "" && !r.ended() {
		return r.soleCall(), nil
	}
	if holder := r.calls.holder(token); holder != nil {
		return holder.No, nil
	}
	return 0, fault.New(fault.Denied, "the token is not valid")
}

// soleCall returns the call in progress, or zero unless there is exactly one.
func (r *run) soleCall() protocol.CallNo {
	first := r.calls.find((*call).inFlight)
	if first == nil || r.calls.find(func(c *call) bool { return c != first && c.inFlight() }) != nil {
		return 0
	}
	return first.No
}

func (r *run) recordConnection(_ context.Context, c protocol.Connection) {
	n := &r.network
	if rule, err := netrule.Parse(c.Allow); err == nil {
		c.Line = r.plan.Network.Spec.Policy.Rules.With(rule).String()
	}
	if r.scrubConnection(&c); c.Capture == nil {
		r.emit(c)
	} else {
		r.commit(func(tx record.Tx) { tx.EmitCaptured(r.Run, c) })
	}
	// After a failed CONNECT a client shows only the status, so the cause is added to the call's result.
	if c.Error == "" || c.Via == protocol.ViaSource || r.calls.find(func(open *call) bool { return open.No == c.Call && open.inFlight() }) == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if told, text := n.failures[c.Call], plain.Line(c.Explain(), 600); len(told) < maxFailures && !slices.Contains(told, text) {
		if n.failures == nil {
			n.failures = map[protocol.CallNo][]string{}
		}
		n.failures[c.Call] = append(told, text)
	}
}

// recordSocket records the use of a Unix socket as a connection. These get negative numbers, since the broker gives out the
// positive ones.
func (r *run) recordSocket(use sandbox.SocketUse) {
	c := protocol.Connection{No: r.network.socketNo.Add(-1), Call: r.soleCall(), Via: viaSocket, Target: netrule.Target{Host: use.Path}, Allowed: use.Allowed}
	switch {
	case use.Allowed:
	case r.plan.Network.Spec.Changes != "":
		c.Error = "in this mode, the agent cannot use any Unix socket outside the sandbox"
	default:
		c.Error = "it is a Unix socket of the host's, which the user can open by adding it to `sockets:`"
	}
	r.recordConnection(r.ctx, c)
}

func (n *network) explainFailures(c *call, result *protocol.ToolResult) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range n.failures[c.No] {
		if !strings.Contains(result.Text, text) {
			result.Text = strings.TrimSuffix(result.Text, "\n") + "\n[network] " + text
		}
	}
	delete(n.failures, c.No)
}
