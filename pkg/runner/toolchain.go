package runner

import (
	"slices"

	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/sandbox"
)

// withToolchain puts the spore's environment first on the search path, for its cells too.
func withToolchain(r *run) error {
	name := r.turn.root.def.Environment
	if name == "" {
		return nil
	}
	found, err := toolchain.Find(r.turn.config, name, r.policy.Path)
	if err != nil {
		return err
	}
	r.policy.Path = slices.Insert(slices.Clone(r.policy.Path), 0, found.Bin())
	if found.Added {
		r.policy.Grants = append(r.policy.Grants, sandbox.Grant{Path: found.Dir, Follow: true})
	}
	return nil
}
