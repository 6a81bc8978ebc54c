package runner

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/source"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// Unenforceable is the type of the error for network rules in a sandbox that shares the host's network.
const Unenforceable fault.Type = "NETWORK_UNENFORCEABLE"

const (
	maxTroubles    = 5 // told to the model with one result
	maxRulesListed = 20
)

// network is a run's way out.
type network struct {
	reach definition.Reach
	spec  protocol.NetworkSpec
	link  *egress.Link
	// plugged and ports are the sources and the rules that plugins add. No cell inherits them.
	plugged []source.Source
	ports   netrule.List
	// ask, if a feature sets it, decides on a public host that no rule allows. It is asked once for each host and port.
	ask func(context.Context, protocol.Connection) bool

	used     atomic.Bool
	mu       sync.Mutex
	troubles map[protocol.CallNo][]string
}

// withNetwork leads the run's commands to the broker's proxy, and records what they do there.
func withNetwork(r *run) error {
	if err := r.planNetwork(); err != nil {
		return err
	}
	n := &r.network
	r.fromBroker[protocol.NetworkCaller] = rpc.Ordered(r.networkCaller)
	r.fromBroker[protocol.NetworkRecord] = rpc.Notice(r.recordConnection)
	r.fromBroker[protocol.NetworkAsk] = rpc.Func(func(ctx context.Context, refused protocol.Connection) (bool, error) {
		return n.ask != nil && n.ask(ctx, refused), nil
	})
	r.beforeBox = append(r.beforeBox, r.planLink)
	r.onReady = append(r.onReady, func() error {
		err := n.link.Serve(r.model, r.box)
		r.env = append(r.env, n.link.Env()...)
		return err
	})
	r.beforeCall = append(r.beforeCall, func(c *call) error {
		c.env = append(c.env, n.link.ProxyEnv(c.token)...)
		return nil
	})
	r.afterCall = append(r.afterCall, n.tellTroubles)
	r.onEnd = append(r.onEnd, func(*record.Ending) {
		if n.used.Load() {
			ctx, cancel := context.WithTimeout(context.Background(), brokerGrace)
			defer cancel()
			_ = r.model.Call(ctx, protocol.NetworkClose, nil, nil) // a dead broker has nothing more to report
		}
	})
	r.system = append(r.system, n.describe()...)
	return r.lend(egress.ConnectProgram, "spore-kit")
}

func (r *run) planNetwork() (err error) {
	n := &r.network
	n.reach, n.spec.Policy = r.def.Reach, netrule.NewPolicy(r.def.Network)
	if r.parent != nil {
		if n.reach, err = n.reach.Within(r.parent.network.reach); err != nil {
			return err
		}
		if n.spec.Policy, err = r.parent.network.spec.Policy.Narrow(r.def.Network); err != nil {
			return err
		}
	}
	if r.def.Network != nil && r.policy.Mode != sandbox.Contained {
		return fault.New(Unenforceable, "%s has network rules, which cannot be enforced without namespaces", r.def.Name).
			Hint("run with contain on and without --unsafe, or remove the network line")
	}
	if len(n.spec.Policy.Named) > egress.MaxForwards {
		return fault.New(fault.TooLarge, "%s has more than %d host:port rules", r.def.Name, egress.MaxForwards).Hint("leave out the port of public hosts")
	}
	if n.spec.Secrets, err = r.turn.config.BindSecrets(n.reach.Secrets); err != nil {
		return err
	}
	for _, secret := range n.spec.Secrets {
		if slices.Contains(r.def.Env, secret.Env) {
			return fault.New(fault.Usage, "%s is in env, and is also the variable of the secret %s", secret.Env, secret.Name).Hint("remove it from env")
		}
	}
	return nil
}

// planLink waits for the broker only if the sandbox has to trust its CA.
func (r *run) planLink() error {
	n := &r.network
	n.spec.Ask = n.ask != nil
	var authority string
	if egress.OpensTLS(n.spec) {
		if err := r.connect(); err != nil {
			return err
		}
		if err := r.model.Call(r.ctx, protocol.NetworkAuthority, nil, &authority); err != nil {
			return err
		}
	}
	spec := n.spec
	if len(n.ports) > 0 {
		spec.Policy = netrule.NewPolicy(slices.Concat(spec.Policy.Rules, n.ports))
	}
	n.link = egress.Plan(spec, authority, r.turn.config.Env, &r.policy)
	return nil
}

// describe tells the model what differs from an open network.
func (n *network) describe() (paragraphs []string) {
	if rules := n.spec.Policy.Rules; len(rules) <= maxRulesListed && rules.String() != netrule.NewPolicy(nil).Rules.String() {
		paragraphs = append(paragraphs, "You can reach only these hosts: "+rules.String())
	}
	for _, secret := range n.spec.Secrets {
		var hosts []string
		for _, pattern := range slices.Concat(secret.TLS, secret.Plain) {
			hosts = append(hosts, pattern.String())
		}
		paragraphs = append(paragraphs, "$"+secret.Env+" stands for a secret. It works in request headers and Basic authentication to "+strings.Join(hosts, ", ")+".")
	}
	return paragraphs
}

// networkCaller gives the call behind a token. A forwarded connection has none, and is put down to the call in flight if there is just one.
func (r *run) networkCaller(_ context.Context, token string) (protocol.CallNo, error) {
	r.network.used.Store(true)
	if token == "" && !r.ended() {
		first := r.calls.find((*call).inFlight)
		if first == nil || r.calls.find(func(c *call) bool { return c != first && c.inFlight() }) != nil {
			return 0, nil
		}
		return first.No, nil
	}
	if holder := r.calls.holder(token); holder != nil {
		return holder.No, nil
	}
	return 0, fault.New(fault.Denied, "the token is not valid")
}

func (r *run) recordConnection(_ context.Context, c protocol.Connection) {
	n := &r.network
	if rule, err := netrule.Parse(c.Allow); err == nil {
		c.Line = n.spec.Policy.Rules.With(rule).String()
	}
	r.emit(c)
	// Over CONNECT a client shows only the status, so the cause joins the call's result.
	if c.Error == "" || c.Via == protocol.ViaSource || r.calls.find(func(open *call) bool { return open.No == c.Call && open.inFlight() }) == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if told, text := n.troubles[c.Call], plain.Line(c.Explain(), 600); len(told) < maxTroubles && !slices.Contains(told, text) {
		if n.troubles == nil {
			n.troubles = map[protocol.CallNo][]string{}
		}
		n.troubles[c.Call] = append(told, text)
	}
}

func (n *network) tellTroubles(c *call, result *protocol.ToolResult) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range n.troubles[c.No] {
		if !strings.Contains(result.Text, text) {
			result.Text = strings.TrimSuffix(result.Text, "\n") + "\n[network] " + text
		}
	}
	delete(n.troubles, c.No)
}
