package plan

import (
	"strings"

	"github.com/spore/spore/pkg/config/action"
)

// actions offers $SPORE_ACTION. A one-off does not get it, since it has no later turn to hear of the result.
func (p *planner) actions() error {
	if p.Can.Propose = p.Parent == nil && len(p.Def.Actions) > 0 && !p.Workspace.IsOneOff(); !p.Can.Propose {
		return nil
	}
	lines := []string{"You can propose actions, which run on the host if a person approves: `$SPORE_ACTION propose NAME [ARGUMENT=VALUE...] --why REASON`. " +
		"That may take hours, and the result arrives as a message, so do not wait for it. Your actions:"}
	for _, name := range p.Def.Actions {
		declared, err := action.Load(p.Settings.Dir, name)
		if err != nil {
			return err
		}
		lines = append(lines, "- "+declared.Usage()+": "+declared.Description)
	}
	p.System = append(p.System, strings.Join(lines, "\n"))
	return p.offer("action", "spore-kit")
}
