package clock

import (
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// Action is what a tick did about something. A record.FiringOutcome is one too.
type Action string

// The actions that are not the outcome of a slot.
const (
	ActionHeld        Action = "held"
	ActionRetried     Action = "retried"
	ActionRestarted   Action = "restarted"
	ActionDelivered   Action = "delivered"
	ActionUndelivered Action = "undelivered"
	// ActionCollected is for a deferred batch whose every item now has its answer.
	ActionCollected Action = "collected"
	// ActionGivenUp is for work that was given up, when there is no address to report that to.
	ActionGivenUp Action = "given-up"
	// ActionBroken is for a problem that no later tick will fix.
	ActionBroken Action = "broken"
)

// Ticked is one thing that a tick did, or could not do.
type Ticked struct {
	Spore string `json:"spore"`
	// Subject is the name of the schedule, or of whatever else the action was about.
	Subject string    `json:"subject,omitempty"`
	Action  Action    `json:"action"`
	Due     time.Time `json:"due,omitzero"`
	Detail  string    `json:"detail,omitempty"`
}

// NeedsPerson reports whether the tick must exit with a failure, because nothing else will report this problem.
func (t Ticked) NeedsPerson() bool { return t.Action == ActionBroken || t.Action == ActionGivenUp }

// tickMark is a file in the home. Its modification time is the time of the last tick.
const tickMark = ".ticked"

// MarkTick records the time of this tick. It ignores failure, because a full disk must not stop a tick.
func MarkTick(cfg *config.Config) {
	_ = os.WriteFile(filepath.Join(cfg.Home, tickMark), []byte("\n"), 0o600)
}

// LastTick returns when spore tick last ran, or the zero time.
func LastTick(cfg *config.Config) time.Time {
	info, err := os.Stat(filepath.Join(cfg.Home, tickMark))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Stopped returns an error if spore tick has not run recently, so that no schedule will run.
func Stopped(cfg *config.Config) *fault.Error {
	const patience = 5 * time.Minute
	switch last := LastTick(cfg); {
	case last.IsZero():
		return fault.New(fault.NoTick, "spore tick has never run").Fix("`spore service enable --now tick` starts a timer for it; without systemd, see `spore service crontab`")
	case time.Since(last) > patience:
		return fault.New(fault.NoTick, "spore tick last ran %s", short.Ago(last)).Fix("`spore service show tick` shows the state of its timer; without systemd, check your crontab")
	}
	return nil
}
