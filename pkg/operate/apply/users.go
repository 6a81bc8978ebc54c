package apply

import (
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record/workspace"
)

// readUsers maps each address, action and spore on this machine to the things that refer to it.
func (p *Plan) readUsers() map[string][]string {
	users := map[string][]string{}
	useAddresses := func(user string, addresses []string) {
		for _, to := range addresses {
			users[entryPath(config.AddressesFile, to)] = append(users[entryPath(config.AddressesFile, to)], user)
		}
	}
	hooks, _ := hook.Load(p.host.Config.ServerFile) // a hook that cannot be read does not work, so it uses nothing
	for _, k := range hooks {
		user := entryPath(config.HooksFile, k.Name)
		useAddresses(user, k.Route.All())
		for _, spore := range k.Spores {
			users[definitionPath(spore)] = append(users[definitionPath(spore)], user)
		}
	}
	spores, _ := workspace.List(p.host.Config.Home)
	for _, ws := range spores {
		if def, err := definition.Load(ws.Path(workspace.Definition)); err == nil {
			for _, name := range def.Actions {
				users[actionPath(name)] = append(users[actionPath(name)], definitionPath(ws.Name))
			}
		}
		files, _ := schedule.ReadDir(ws.Dir)
		for _, f := range files {
			if f.Schedule != nil {
				useAddresses(schedulePath(ws.Name, f.Name), slices.Concat(f.All(), f.Ping))
			}
		}
	}
	return users
}

// lastingUser takes the things that refer to something. It returns one that is not in the folder and will stay on the
// machine, or "". Those in the folder are left to check, which reports their broken references.
func (p *Plan) lastingUser(users []string) string {
	for _, user := range users {
		if spore := parse(user).spore; !p.has(user) && p.willExist(user) && (spore == "" || p.willExist(definitionPath(spore))) {
			return user
		}
	}
	return ""
}
