package plan

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

const maxRulesListed = 20

// Network is what a run may reach.
type Network struct {
	Reach definition.Reach
	Spec  protocol.NetworkSpec
	// PluginPorts are the rules that plugins add to Spec's. No cell inherits them.
	PluginPorts netrule.List
}

// network leads the run's commands to the broker's proxy.
func (p *planner) network() error {
	if err := p.networkRules(); err != nil {
		return err
	}
	p.System = append(p.System, p.Network.describe()...)
	return p.offer(egress.ConnectProgram, "spore-kit")
}

func (p *planner) networkRules() (err error) {
	n := &p.Network
	n.Reach, n.Spec.Policy = p.Def.Reach, netrule.NewPolicy(p.Def.Network)
	if p.Parent != nil {
		if n.Reach, err = n.Reach.Within(p.Parent.Network.Reach); err != nil {
			return err
		}
		if n.Spec.Policy, err = p.Parent.Network.Spec.Policy.Narrow(p.Def.Network); err != nil {
			return err
		}
	}
	if p.Def.Network != nil && p.Policy.Mode != sandbox.Contained {
		return fault.New(fault.NetworkUnenforceable, "%s has network rules, which cannot be enforced without namespaces", p.Def.Name).
			Hint("run with contain on and without --unsafe, or remove the network line")
	}
	if len(n.Spec.Policy.Named) > egress.MaxForwards {
		return fault.New(fault.TooLarge, "%s has more than %d host:port rules", p.Def.Name, egress.MaxForwards).Hint("leave out the port of public hosts")
	}
	if n.Spec.Secrets, err = p.Settings.BindSecrets(n.Reach.Secrets); err != nil {
		return err
	}
	for _, secret := range n.Spec.Secrets {
		if slices.Contains(p.Def.Env, secret.Env) {
			return fault.New(fault.Usage, "%s is in env, and is also the variable of the secret %s", secret.Env, secret.Name).Hint("remove it from env")
		}
	}
	return nil
}

// describe tells the model what differs from an open network.
func (n Network) describe() (paragraphs []string) {
	if rules := n.Spec.Policy.Rules; len(rules) <= maxRulesListed && rules.String() != netrule.NewPolicy(nil).Rules.String() {
		paragraphs = append(paragraphs, "You can reach only these hosts: "+rules.String())
	}
	for _, secret := range n.Spec.Secrets {
		var hosts []string
		for _, pattern := range slices.Concat(secret.TLS, secret.Plain) {
			hosts = append(hosts, pattern.String())
		}
		paragraphs = append(paragraphs, "$"+secret.Env+" stands for a secret. It works in request headers and Basic authentication to "+strings.Join(hosts, ", ")+".")
	}
	return paragraphs
}

// sources offers $SPORE_SOURCE, with the definition's sources and then the plugins'.
func (p *planner) sources() (err error) {
	reach := p.Network.Reach
	if p.Sources, err = p.Settings.Sources(reach.Sources); err != nil {
		return err
	}
	names := slices.Clone(reach.Sources)
	for _, given := range p.pluginSources {
		if !slices.Contains(names, given.Name) {
			names, p.Sources = append(names, given.Name), append(p.Sources, given)
		}
	}
	if len(p.Sources) == 0 {
		return nil
	}
	for i := range p.Sources {
		p.Sources[i].Pinned = reach.PinnedFor(p.Sources[i].Name)
	}
	p.System = append(p.System, "`$SPORE_SOURCE NAME --PARAMETER VALUE` calls a source; --list and --help say more. Yours: "+strings.Join(names, ", ")+".")
	return p.offer("source", "spore-kit")
}
