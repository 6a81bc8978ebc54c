package spore

import (
	"cmp"
	"fmt"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Obstacle is one reason why a spore does not work or answer: a stable Type, the cause, and the fix as its hint.
type Obstacle = *Error

// obstacleChecks are asked in order by Show.
func obstacleChecks() []func(*Host, workspace.Workspace, *Details) []Obstacle {
	return []func(*Host, workspace.Workspace, *Details) []Obstacle{
		pauseObstacles, problemObstacles, planObstacles, lastTurnObstacles, inboxObstacles,
		approvalObstacles, destinationObstacles, hookObstacles, jobNewsObstacles, clockObstacles, spendingObstacles,
	}
}

// waitsFor names what a hold keeps back.
func waitsFor(what string, hold *Error) Obstacle {
	return fault.New(hold.Type, "%s waits: %s", what, hold.Message).Hint("%s", hold.Next)
}

func pauseObstacles(h *Host, _ workspace.Workspace, _ *Details) []Obstacle {
	why, paused := h.Paused()
	if !paused {
		return nil
	}
	return []Obstacle{fault.New(fault.Paused, "all spores are paused: %s", cmp.Or(why, "no reason was given")).Hint("spore unpause")}
}

func problemObstacles(_ *Host, _ workspace.Workspace, d *Details) []Obstacle {
	if d.Problem == nil {
		return nil
	}
	return []Obstacle{d.Problem}
}

// planObstacles finds what would make send refuse, such as a missing key or a full disk.
func planObstacles(h *Host, ws workspace.Workspace, d *Details) []Obstacle {
	if d.Definition == nil || d.State == StateRunning {
		return nil
	}
	if err := runner.Check(ws, h.Config, record.Terms{}); err != nil {
		return []Obstacle{fault.From(err, fault.Usage)}
	}
	return nil
}

func lastTurnObstacles(_ *Host, ws workspace.Workspace, d *Details) []Obstacle {
	goOn := fmt.Sprintf("spore send %s MESSAGE goes on", ws.Name)
	var obstacle Obstacle
	switch last := d.Last; d.State {
	case StateWaiting:
		obstacle = fault.New(fault.AwaitsAnswer, "turn %d asked a question", last.TurnNo).Hint("answer with spore send %s ANSWER", ws.Name)
	case StateCrashed:
		obstacle = fault.New(fault.Crashed, "the runner of turn %d died before it recorded an end", last.TurnNo).Hint("%s", goOn)
	case StateFailed:
		obstacle = fault.New(cmp.Or(last.Error, fault.Internal), "turn %d failed: %s", last.TurnNo, last.Detail).Hint("once that is mended, %s", goOn)
	case StateHalted:
		obstacle = fault.New(fault.HardLimit, "turn %d was stopped at %s", last.TurnNo, last.StopReason).Hint("raise that limit if it is too low; %s", goOn)
	default:
		return nil
	}
	return []Obstacle{obstacle}
}

func inboxObstacles(_ *Host, ws workspace.Workspace, d *Details) []Obstacle {
	if d.Waiting == 0 || d.State == StateRunning {
		return nil
	}
	return []Obstacle{fault.New(fault.UnreadMessages, "no turn is running to read %s", short.Plural(d.Waiting, "message")).
		Hint("the next spore send %s starts one, which reads the whole inbox", ws.Name)}
}

func spendingObstacles(h *Host, ws workspace.Workspace, d *Details) (obstacles []Obstacle) {
	windows, err := launch.SpendWindows(h.Config)
	if err != nil {
		return []Obstacle{fault.From(err, fault.Internal)}
	}
	for _, window := range windows {
		if window.Spent >= window.Limit {
			obstacles = append(obstacles, fault.New(fault.SpendLimit, "all spores have spent %s of the %s's %s", short.Money(window.Spent), window.Period, window.Limit).
				Hint("wait for the next %s, or raise the limit with spore config set %s", window.Period, window.Setting))
		}
	}
	if d.Definition != nil {
		if refusal := launch.OwnLimit(ws, d.SpentToday, d.Definition.SpendPerDay); refusal != nil {
			obstacles = append(obstacles, fault.From(refusal, fault.SpendLimit))
		}
	}
	return obstacles
}

func cannotReport(who string, why *Error) Obstacle {
	return fault.New(fault.Undelivered, "%s cannot report: %s", who, why.Message).Hint("%s", why.Next)
}

func destinationObstacles(h *Host, ws workspace.Workspace, _ *Details) []Obstacle {
	return destination.Obstacles(h.Config, ws.Name)
}
