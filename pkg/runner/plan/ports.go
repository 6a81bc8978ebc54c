package plan

import (
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/sandbox"
)

// ports lets the user reach the servers of a turn or a job. Without namespaces, they listen on the host already.
func (p *planner) ports() error {
	if p.Parent != nil || p.Command != nil && !p.Command.Job || p.Policy.Mode != sandbox.Contained {
		return nil
	}
	if len(p.Def.Ports) == 0 {
		if p.inProject() && p.Def.RunsCommands() {
			p.System = append(p.System, "The user can open a server of yours only after adding `ports: [PORT]` with `spore edit .`")
		}
		return nil
	}
	p.Network.Ports = p.Def.Ports
	text := "The user can open a server of yours at http://localhost:PORT if it listens on one of these ports: " +
		strings.Trim(fmt.Sprint(p.Def.Ports), "[]") + ". It ends with the turn, so say that, and keep the turn going while they look."
	if p.Can.Jobs {
		text += " Start it as a job to have it last longer."
	}
	p.System = append(p.System, text)
	return nil
}
