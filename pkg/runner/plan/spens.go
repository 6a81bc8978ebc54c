package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
)

// spens applies the project's .spens.config.json to the definition.
func (p *planner) spens() error {
	def, grants := p.Def, p.Def.All()
	here := slices.IndexFunc(grants, func(g definition.Grant) bool { return g.Name == definition.Here })
	if p.Parent != nil || here < 0 || def.Spens == definition.SpensOff {
		return nil
	}
	root, err := hostdir.Resolve(grants[here].Path, p.Settings)
	if err != nil {
		return err
	}
	file, err := spens.Load(context.Background(), root, def.Spens)
	if file == nil {
		return err
	}
	standing, err := p.Workspace.Permissions()
	if err != nil {
		return err
	}
	trusted := len(file.Grants()) == 0 || file.Leave == p.Approved || slices.Contains(standing, file.Leave)
	if def.RunsCommands() && !def.OwnLoop {
		def.Agent = cmp.Or(def.Agent, file.Agent)
	}
	if trusted || !file.NamesOwnToolchain() {
		def.Environment = cmp.Or(def.Environment, file.Environment)
	}
	def.Capture = slices.Concat(def.Capture, file.Capture)
	if !trusted {
		p.Untrusted, def.Network = file, file.Narrowed(def.Network)
		return nil
	}
	if file.Network != nil {
		def.Network = file.Network
	}
	passed, withheld := file.Passable(p.Settings)
	if withheld != nil {
		p.Refusals = append(p.Refusals, event.Refusal{What: spens.Name, Why: file.WhyWithheld(withheld)})
	}
	def.Env = slices.Concat(def.Env, passed)
	return p.bindSpensSecrets(file.Secrets)
}

// bindSpensSecrets leaves out the keys of providers. Those calls go through the broker, where they are metered.
func (p *planner) bindSpensSecrets(secrets []spens.Secret) error {
	for _, secret := range secrets {
		if secret.Value = strings.TrimSpace(p.Settings.Env(secret.From)); secret.Value == "" || p.Settings.IsOwnKey(secret.From) {
			continue
		}
		bound, err := secret.Bind()
		if err != nil {
			return err
		}
		p.spensSecrets = append(p.spensSecrets, bound)
	}
	return nil
}

func (p *planner) addSpensSecrets() {
	spec := &p.Network.Spec
	spec.Secrets = append(spec.Secrets, slices.DeleteFunc(p.spensSecrets, func(secret protocol.Secret) bool {
		return slices.ContainsFunc(spec.Secrets, func(defined protocol.Secret) bool { return defined.Env == secret.Env })
	})...)
}
