package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/protocol"
)

// withSpens lays the project's .spens.config.json over the definition, so it goes before all that reads that.
func withSpens(r *run) error {
	grants := r.def.All()
	here := slices.IndexFunc(grants, func(g definition.Grant) bool { return g.Name == definition.Here })
	if r.parent != nil || here < 0 || r.def.Spens == definition.SpensOff {
		return nil
	}
	root, err := project.Resolve(grants[here].Path, r.turn.config)
	if err != nil {
		return err
	}
	file, err := spens.Load(root, r.def.Spens)
	if file == nil {
		return err
	}
	if r.def.RunsCommands() && !r.def.OwnLoop {
		r.def.Agent = cmp.Or(r.def.Agent, file.Agent)
	}
	trusted, err := r.trusts(file)
	if trusted || !file.NamesOwnToolchain() {
		r.def.Environment = cmp.Or(r.def.Environment, file.Environment)
	}
	if err != nil || !trusted {
		r.def.Network = file.Narrowed(r.def.Network)
		return err
	}
	if file.Network != nil {
		r.def.Network = file.Network
	}
	passed, withheld := file.Passable(r.turn.config)
	if withheld != nil && r.turn.rec != nil {
		r.emit(event.Refusal{What: spens.Name, Why: file.WhyWithheld(withheld)})
	}
	r.def.Env = append(r.def.Env, passed...)
	return r.injectHeaders(file.Secrets)
}

// trusts asks, where the turn has someone to answer.
func (r *run) trusts(file *spens.File) (bool, error) {
	grants := file.Grants()
	standing, err := r.turn.ws.Permissions()
	switch {
	case err != nil || len(grants) == 0 || slices.Contains(standing, file.Leave):
		return err == nil, err
	case r.turn.rec == nil: // only a check
		return false, nil
	case r.turn.terms.Mode != "":
		return r.approve(0, file.Leave, "use "+file.Path+", which asks for:\n"+strings.Join(grants, "\n")) == nil, nil
	}
	r.emit(event.Refusal{What: spens.Name, Why: "it grants nothing until you approve it with spore trust"})
	return false, nil
}

// injectHeaders leaves out the keys of providers. Those calls go through the broker, where they are metered.
func (r *run) injectHeaders(secrets []spens.Secret) error {
	var bound []protocol.Secret
	for _, secret := range secrets {
		if secret.Value = strings.TrimSpace(r.turn.config.Env(secret.From)); secret.Value == "" || r.turn.config.IsOwnKey(secret.From) {
			continue
		}
		one, err := secret.Bind()
		if err != nil {
			return err
		}
		bound = append(bound, one)
	}
	r.beforeBox = append(r.beforeBox, func() error {
		spec := &r.network.spec
		spec.Secrets = append(spec.Secrets, slices.DeleteFunc(bound, func(one protocol.Secret) bool {
			return slices.ContainsFunc(spec.Secrets, func(defined protocol.Secret) bool { return defined.Env == one.Env })
		})...)
		return nil
	})
	return nil
}
