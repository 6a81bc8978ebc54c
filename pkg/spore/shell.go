package spore

import (
	"os"

	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// rememberShell saves the sender's shell settings. The next turn in a project then finds the same tools as the sender, even if
// another process starts that turn.
func (to *recipient) rememberShell(origin record.Origin) error {
	// A broken definition is reported later, when the message is checked.
	if def, _ := choice.Load(to.ws); origin != record.Person && origin != record.Editor || def == nil || !def.HasProject() {
		return nil
	}
	return devtools.Capture(os.Getenv).Save(to.ws.Path(workspace.ShellFile))
}
