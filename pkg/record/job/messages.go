package job

import (
	"fmt"
	"path/filepath"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/record/workspace"
)

// Said is the event name for a message from a running job. The event name for a job's end is its status.
const Said = "say"

// News is the text of the message about an event.
func (j Job) News(event string) string {
	switch {
	case event == Said && j.Status != Running:
		return "The job " + j.Name + " said this while it ran."
	case event == Said:
		return "The job " + j.Name + " is still running, and has said this."
	}
	return fmt.Sprintf("The job %s %s. Its files, and its %s, are in %s/.", j.Name, j.fate(), OutputFile, filepath.Join(workspace.Data, j.Dir()))
}

func (j Job) fate() string {
	switch {
	case j.Status == Walled:
		return "was killed at its limit of " + units.FormatDuration(j.Wall())
	case j.Status == Stopped:
		return "was stopped, and must not be started again unless the user asks"
	case j.Status == Interrupted:
		return "was interrupted: its runner was killed, or the machine stopped"
	case j.Status == Failed:
		return "failed: " + j.Detail
	case j.Detail != "":
		return "was killed at its limit on " + j.Detail
	}
	return fmt.Sprintf("ended with exit status %d", *j.Exit)
}
