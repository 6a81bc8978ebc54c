package runner

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Check plans a turn as the runner would, and starts nothing. It lets a sender refuse a
// message that could only fail: for a broken definition, a missing key or a full disk.
func Check(ws workspace.Workspace, settings *config.Config, terms record.Terms) error {
	def, err := thread.Load(ws)
	if err != nil {
		return err
	}
	t := &turn{ws: ws, config: settings, terms: terms, mode: Confinement(settings, terms.Unsafe)}
	t.root = newRun(t, nil, record.Run{}, def, ws.Dir)
	defer t.root.cancel()
	return t.root.prepare()
}
