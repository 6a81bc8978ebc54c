package spore

import (
	"cmp"
	"fmt"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/ui/render"
)

// Silence is one reason why a spore does not work or answer: a stable Type, the cause, and the fix as its hint.
type Silence = *Error

// The silences that are no other verb's refusal.
const (
	AwaitsAnswer fault.Type = "AWAITS_ANSWER"
	HitHardLimit fault.Type = "HARD_LIMIT"
	UnreadInbox  fault.Type = "UNREAD_MESSAGES"
)

// silenceChecks are asked in order by Show.
func silenceChecks() []func(*Host, workspace.Workspace, *Details) []Silence {
	return []func(*Host, workspace.Workspace, *Details) []Silence{
		silencedByPause, silencedByProblem, silencedByPlan, silencedByLastTurn, silencedByInbox,
		silencedByApproval, silencedByBot, silencedByHooks, silencedByJobNews, silencedByClock, silencedBySpending,
	}
}

// waitsFor names what a hold keeps back.
func waitsFor(what string, hold *Error) Silence {
	return fault.New(hold.Type, "%s waits: %s", what, hold.Message).Hint("%s", hold.Next)
}

func silencedByPause(h *Host, _ workspace.Workspace, _ *Details) []Silence {
	why, paused := h.Paused()
	if !paused {
		return nil
	}
	return []Silence{fault.New(Paused, "all spores are paused: %s", cmp.Or(why, "no reason was given")).Hint("spore unpause")}
}

func silencedByProblem(_ *Host, _ workspace.Workspace, d *Details) []Silence {
	if d.Problem == nil {
		return nil
	}
	return []Silence{d.Problem}
}

// silencedByPlan finds what would make send refuse, such as a missing key or a full disk.
func silencedByPlan(h *Host, ws workspace.Workspace, d *Details) []Silence {
	if d.Definition == nil || d.State == StateRunning {
		return nil
	}
	if err := runner.Check(ws, h.Config, record.Terms{}); err != nil {
		return []Silence{fault.From(err, fault.Usage)}
	}
	return nil
}

func silencedByLastTurn(_ *Host, ws workspace.Workspace, d *Details) []Silence {
	goOn := fmt.Sprintf("spore send %s MESSAGE goes on", ws.Name)
	var silence Silence
	switch last := d.Last; d.State {
	case StateWaiting:
		silence = fault.New(AwaitsAnswer, "turn %d asked a question", last.TurnNo).Hint("answer with spore send %s ANSWER", ws.Name)
	case StateCrashed:
		silence = fault.New(runner.Crashed, "the runner of turn %d died before it recorded an end", last.TurnNo).Hint("%s", goOn)
	case StateFailed:
		silence = fault.New(cmp.Or(last.Error, fault.Internal), "turn %d failed: %s", last.TurnNo, last.Detail).Hint("once that is mended, %s", goOn)
	case StateHalted:
		silence = fault.New(HitHardLimit, "turn %d was stopped at %s", last.TurnNo, last.StopReason).Hint("raise that limit if it is too low; %s", goOn)
	default:
		return nil
	}
	return []Silence{silence}
}

func silencedByInbox(_ *Host, ws workspace.Workspace, d *Details) []Silence {
	if d.Waiting == 0 || d.State == StateRunning {
		return nil
	}
	return []Silence{fault.New(UnreadInbox, "no turn is running to read %s", render.Plural(d.Waiting, "message")).
		Hint("the next spore send %s starts one, which reads the whole inbox", ws.Name)}
}
