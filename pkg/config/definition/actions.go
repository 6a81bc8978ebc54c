package definition

import (
	"errors"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
)

func (d *Definition) approvalFields() []field {
	actionName := func(name string) (string, error) { return name, names.Check(name) }
	return []field{
		{key: "mode", example: "ask", in: inSpore, set: frontmatter.One(&d.Mode, frontmatter.OneOf[string]("ask", "read-only"))},
		{key: "actions", example: "[restart]", in: inSpore, set: frontmatter.Each(&d.Actions, actionName), check: func() error {
			if len(d.Actions) > 0 && !d.RunsCommands() {
				return errors.New("the agent needs a command to propose an action; add exec to tools, or remove the line")
			}
			return nil
		}},
	}
}
