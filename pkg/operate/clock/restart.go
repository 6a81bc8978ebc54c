package clock

import (
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// restartPause is how long a message waits after its turn could not start.
const restartPause = 15 * time.Minute

// RestartWaiting starts a runner if the last one died, or if messages are waiting and no runner is running.
func RestartWaiting(cfg *config.Config, ws workspace.Workspace, summary record.Summary, now time.Time, tell func(Ticked)) error {
	last := summary.Last
	if !last.Open() && summary.Waiting == 0 {
		return nil
	}
	if _, running := ws.Holder(); running {
		return nil
	}
	detail := "its runner had died"
	if !last.Open() {
		if last.TookNothing() && last.Error != "" && now.Sub(last.EndedAt).Abs() < restartPause {
			return nil
		}
		detail = short.Plural(summary.Waiting, "message") + " waited"
		if err := launch.Admit(cfg, ws, record.Terms{}); err != nil {
			tell(Ticked{Subject: "inbox", Action: ActionHeld, Detail: err.Error()})
			return nil
		}
	}
	started, err := runner.Wake(ws, nil)
	if started {
		tell(Ticked{Subject: "inbox", Action: ActionRestarted, Detail: detail})
	}
	return err
}
