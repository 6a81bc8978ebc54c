package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

const maxRulesListed = 20

// Network is what a run may reach.
type Network struct {
	Reach definition.Reach
	Spec  protocol.NetworkSpec
	// PluginRules are the rules that plugins add to Spec. A sub-agent does not inherit them.
	PluginRules netrule.List
	// Ports are those on which the user may reach a server in the sandbox.
	Ports []uint16
}

// network leads the run's commands to the broker's proxy.
func (p *planner) network() error {
	if err := p.networkRules(); err != nil {
		return err
	}
	if err := p.sockets(); err != nil {
		return err
	}
	p.System = append(p.System, p.describeNetwork()...)
	return p.offer(egress.ConnectProgram, "spore-kit")
}

func (p *planner) networkRules() (err error) {
	n := &p.Network
	contained := p.Policy.Mode == sandbox.Contained
	n.Reach, n.Spec.Policy, n.Spec.Ask = p.Def.Reach, netrule.NewPolicy(p.Def.Rules(contained)), true
	n.Spec.Changes = map[record.Mode]protocol.Changes{record.ReadOnly: protocol.RefuseChanges, record.AskFirst: protocol.AskForChanges}[p.Terms.Mode]
	if p.Parent != nil {
		// A precursor's own rules are all that it gets, whatever a person has allowed its spore.
		n.Spec.Ask, n.Spec.Changes = p.Parent.Network.Spec.Ask && p.Def.Network == nil, p.Parent.Network.Spec.Changes
		if n.Reach, err = n.Reach.Within(p.Parent.Network.Reach); err != nil {
			return err
		}
		if n.Spec.Policy, err = p.Parent.Network.Spec.Policy.Narrow(p.Def.Network); err != nil {
			return err
		}
	}
	n.Spec.Capture = n.Reach.Capture
	if p.Def.Network != nil && !p.Def.Network.IsOpen() && !contained {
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
		if err := p.checkDatabases(secret); err != nil {
			return err
		}
	}
	return nil
}

// sockets allows the Unix sockets that the definition names. spore cannot read what is sent there, so they stay closed in the
// modes ask and read-only.
func (p *planner) sockets() error {
	p.Policy.Sockets.Own = p.Workspace.Shared().Dir
	for _, written := range p.Def.Sockets {
		path := hostdir.Expand(written)
		path = filepath.Join(hostdir.Real(filepath.Dir(path)), filepath.Base(path))
		if !filepath.IsAbs(hostdir.Expand(written)) || !slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return sandbox.Within(path, dir.Root) }) {
			return fault.New(fault.BadGrant, "the socket %q is not in a lent directory", written).Hint("give its full path, and add its directory to reads")
		}
		for _, link := range hostdir.Links(filepath.Dir(written)) {
			if slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.IsTree() && sandbox.Within(link, dir.Root) }) {
				return fault.New(fault.BadGrant, "cannot open the socket %q: the agent could change the link %s", written, link).Hint("name the real path")
			}
		}
		if p.Network.Spec.Changes == "" {
			p.Policy.Sockets.Named = append(p.Policy.Sockets.Named, path)
		}
	}
	return nil
}

// checkDatabases refuses a password that could reach none of its servers. A database client cannot use a proxy, so each server
// needs a forwarded port.
func (p *planner) checkDatabases(secret protocol.Secret) error {
	policy := p.Network.Spec.Policy
	if len(secret.Databases) == 0 || len(secret.TLS)+len(secret.Plain) > 0 ||
		slices.ContainsFunc(secret.Databases, func(d protocol.Database) bool { return policy.Names(d.Target) }) {
		return nil
	}
	if p.Policy.Mode != sandbox.Contained {
		return fault.New(fault.NetworkUnenforceable, "the password %s cannot work without namespaces", secret.Name).Hint("run with contain on and without --unsafe")
	}
	rule := netrule.Rule{Pattern: netrule.Pattern(secret.Databases[0].Target)}
	return fault.New(fault.Usage, "the secret %s is for %s, which no network rule names", secret.Name, rule).Hint("write %s", policy.Rules.With(rule))
}

// describeNetwork tells the model what differs from an open network.
func (p *planner) describeNetwork() (paragraphs []string) {
	n := p.Network
	// With no rules, what can be reached depends on who is there to ask, so each turn's first note says it.
	if rules := n.Spec.Policy.Rules; len(rules) > 0 && len(rules) <= maxRulesListed && !rules.IsOpen() {
		paragraphs = append(paragraphs, "You can reach only these hosts: "+rules.String())
	} else if len(rules) == 0 && p.Parent != nil && p.Def.RunsCommands() {
		paragraphs = append(paragraphs, "You have no network, except to hosts that the user allows.")
	}
	for _, secret := range n.Spec.Secrets {
		var hosts []string
		for _, pattern := range slices.Concat(secret.TLS, secret.Plain) {
			hosts = append(hosts, pattern.String())
		}
		if hosts != nil {
			paragraphs = append(paragraphs, "$"+secret.Env+" stands for a secret. It works in request headers and Basic authentication to "+strings.Join(hosts, ", ")+".")
		}
		for _, database := range secret.Databases {
			paragraphs = append(paragraphs, "$"+secret.Env+" works as the password of PostgreSQL at "+database.String()+".")
		}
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
