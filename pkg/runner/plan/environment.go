package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config/toolchain"
	"github.com/spore/spore/pkg/sandbox"
)

// UTF8Locale has the same effect as LANG=C.UTF-8. That one would make every program load eleven more files that change nothing.
const UTF8Locale = "LC_CTYPE=C.UTF-8"

// environment lists the commands' variables by name. Nothing is inherited.
func (p *planner) environment() error {
	if zone := p.Settings.Env("TZ"); zone != "" {
		p.Env = []string{"TZ=" + zone}
	}
	p.Env = append(p.Env, "HOME="+p.Policy.Home, UTF8Locale, "TERM=dumb", "SPORE_WORKSPACE="+p.Dir,
		"EMAIL=spore@localhost") // git's last resort, without which it will not commit
	passed, err := p.Settings.PassEnv(p.Def.Env)
	p.Env, p.PassedEnv = append(p.Env, p.modelVariables()...), passed
	return err
}

// modelVariables returns the variables that name models. They are only for information. A spore's own commands get no MODEL, since
// a project's Makefile might use that name.
func (p *planner) modelVariables() []string {
	if p.Parent != nil {
		return []string{"MODEL=" + p.Def.Model}
	}
	var aliases []string
	for _, alias := range slices.Sorted(maps.Keys(p.Def.CellModels)) {
		aliases = append(aliases, alias+"="+p.Def.CellModels[alias])
	}
	if aliases == nil {
		return nil
	}
	return []string{"SPORE_CELL_MODELS=" + strings.Join(aliases, ",")}
}

// toolchain puts the spore's environment first on the search path, for its sub-agents too.
func (p *planner) toolchain() error {
	name := cmp.Or(p.Parent, p.Plan).Def.Environment
	if name == "" {
		return nil
	}
	found, err := toolchain.Find(p.Settings, name, p.Policy.Path)
	if err != nil {
		return err
	}
	p.Policy.Path = slices.Insert(slices.Clone(p.Policy.Path), 0, found.Bin())
	if found.Added {
		p.Policy.Grants = append(p.Policy.Grants, sandbox.Grant{Path: found.Dir, Follow: true})
	}
	return nil
}

// offer puts one of spore's binaries in the sandbox under a name, with its path in $SPORE_<NAME>.
func (p *planner) offer(name, binary string) (err error) {
	p.Programs = append(p.Programs, name)
	p.Policy.Programs[name], err = sibling.Path(binary)
	return err
}
