package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/guest"
)

// AgentProgram is the built-in agent.
const AgentProgram = "spore-agent"

// IdentityFile holds the system prompt for a third-party agent, in the sandbox's Dir.
const IdentityFile = "identity.md"

// models lists the models that the run may call. The broker gets no other keys.
func (p *planner) models() (err error) {
	p.Routes, err = routes(p.Settings, p.Workspace.Shared().Dir, p.Def)
	if err == nil && p.Parent == nil && p.Command == nil && p.Routes[0].Price.Unpriced {
		p.Refusals = append(p.Refusals, event.Refusal{
			What: p.Def.Model + event.IsUnpriced,
			Why:  "limits count it at the highest known price, so a small cost limit may not allow even one call; " + p.Settings.PriceAdvice(p.Def.Model),
		})
	}
	return err
}

// routes returns the definition's own model, and then its fallbacks. A fallback with no key is an error now, and not on the day
// that it is needed.
func routes(settings *config.Config, dir string, def *definition.Definition) (all []protocol.Route, err error) {
	for _, model := range slices.Concat([]string{def.Model}, def.Fallback) {
		route, err := settings.Route(model, dir)
		if err != nil && len(all) > 0 {
			failure := *fault.From(err, fault.Usage)
			failure.Message = "the fallback in " + workspace.Definition + ": " + failure.Message
			err = &failure
		}
		if err != nil {
			return nil, err
		}
		route.Effort, route.Temperature = def.Effort, def.Temperature
		all = append(all, route)
	}
	return all, nil
}

// agent chooses spore-agent or the definition's third-party agent. The system prompt must be complete by now.
func (p *planner) agent() (err error) {
	if p.Def.Agent == "" {
		p.Policy.Programs[AgentProgram], err = sibling.Path(AgentProgram)
		return err
	}
	if p.Guest, err = guest.Load(p.Settings.Dir, p.Def.Agent); err != nil {
		return err
	}
	if _, err := p.Guest.Find(p.Policy.Path, p.Policy.Private); err != nil {
		return err
	}
	p.Policy.Tools = p.Guest.Programs()
	p.Policy.Files[IdentityFile] = strings.Join(p.System, "\n\n")
	p.ReadOnly = !slices.Contains(p.Def.Tools, toolspec.WsExec)
	return cmp.Or(p.Guest.Speaks(p.Routes[0]), p.addGuestRoutes())
}

// addGuestRoutes lets a third-party agent choose among all of the definition's models.
func (p *planner) addGuestRoutes() error {
	for _, model := range p.Def.AllModels() {
		if !slices.ContainsFunc(p.Routes, func(route protocol.Route) bool { return route.Model == model }) {
			route, err := p.Settings.Route(model, p.Dir)
			if err != nil {
				return err
			}
			p.Routes = append(p.Routes, route)
		}
	}
	return nil
}
