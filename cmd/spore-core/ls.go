package main

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() { register("ls", reading, "List the spores, and what each is doing.", &lsVerb{}) }

type lsVerb struct {
	Dir  string `arg:"" optional:"" type:"path" help:"A directory of workspaces other than the configured home."`
	Runs bool   `help:"List the one-off turns of spore run instead."`
	All  bool   `short:"a" help:"Give each conversation a line of its own."`
}

func (v *lsVerb) Run(flags *globals, host *spore.Host) error {
	if _, err := os.Stat(v.Dir + "/"); err != nil { // with the slash, anything but a directory is an error
		return textfile.OpenError(v.Dir, err)
	}
	var report health.Report
	statuses, err := host.List(spore.ListOptions{Home: v.Dir, OneOffs: v.Runs, Conversations: v.All, Health: func(found health.Report) { report = found }})
	if err != nil {
		return err
	}
	why, paused := host.Paused()
	windows, ledgerErr := launch.SpendWindows(host.Config)
	var incomplete error
	if ledgerErr != nil {
		incomplete = cli.Failed
		cli.Notef("spore: no model can be called, and what was spent is not known: %s", ledgerErr)
	}
	if flags.JSON {
		err = cli.JSON(struct {
			Spores        []spore.Status       `json:"spores"`
			Paused        bool                 `json:"paused"`
			PausedWhy     string               `json:"pausedWhy,omitempty"`
			Spend         []launch.SpendWindow `json:"spend"`
			LedgerProblem *spore.Error         `json:"ledgerProblem,omitempty"`
		}{statuses, paused, why, windows, fault.From(ledgerErr, fault.Internal)})
		return cmp.Or(err, incomplete)
	}
	switch {
	case len(statuses) > 0:
		err = statusTable(statuses).Print(os.Stdout)
	case v.Runs:
		cli.Notef("no one-off runs yet; spore run PROMPT makes one")
	default:
		cli.Notef("no spores in %s; spore define NAME makes one", cmp.Or(v.Dir, host.Config.Home))
	}
	for _, window := range windows {
		printLine("%s: %s of %s spent (%d%%)", window.Setting, short.Money(window.Spent), window.Limit, 100*window.Spent/window.Limit)
	}
	if paused {
		printLine("paused: %s; spore unpause lets turns start", cmp.Or(why, "no reason was given"))
	}
	if problems := report.Problems(); len(problems) > 0 && v.Dir == "" && !v.Runs {
		cli.Notef("spore health has the fix for %s", short.Plural(len(problems), "problem"))
	}
	return cmp.Or(err, incomplete)
}

func statusTable(statuses []spore.Status) *render.Table {
	table := newTable("NAME", "STATE", ">TURNS", "ACTIVE", "MODEL", "NOTE")
	for _, status := range statuses {
		active, note := "-", othersNote(status)+statusNote(status)
		if latest := cmp.Or(status.Latest, &status); latest.Last != nil {
			active = short.Ago(latest.ActiveAt())
		}
		if status.NeedsApproval() && status.Problem == nil {
			status.State = spore.StateWaiting
		}
		table.AddCells(render.Cell{Text: status.Name}, render.Cell{Text: string(status.State), Style: stateStyle(status.State)},
			render.Cell{Text: strconv.FormatInt(status.Turns, 10)}, render.Cell{Text: active},
			render.Cell{Text: cmp.Or(status.Model, "-")}, render.Cell{Text: strings.TrimSpace(note)})
	}
	return table
}

func stateStyle(state spore.State) render.Style {
	switch state {
	case spore.StateRunning:
		return render.Green
	case spore.StateWaiting, spore.StateWrapped, spore.StateHalted:
		return render.Yellow
	case spore.StateFailed, spore.StateCrashed, spore.StateBroken:
		return render.Red
	default:
		return ""
	}
}

// othersNote summarizes a spore's other conversations, and names the latest if that did not end well.
func othersNote(status spore.Status) string {
	if status.Conversations == 0 {
		return ""
	}
	note := "(" + short.Plural(status.Conversations, "more conversation")
	if status.Busy > 0 {
		note += ", " + strconv.Itoa(status.Busy) + " running"
	}
	if status.Asking > 0 {
		note += ", " + strconv.Itoa(status.Asking) + " waiting"
	}
	if latest := status.Latest; latest != nil && !slices.Contains([]spore.State{spore.StateIdle, spore.StateRunning, spore.StateWaiting}, latest.State) {
		note += "; " + latest.Name + " " + string(latest.State)
	}
	return note + ") "
}

// statusNote is the one thing most worth knowing about a spore.
func statusNote(status spore.Status) (note string) {
	if status.Problem != nil {
		return status.Problem.Message
	}
	if status.Waiting > 0 {
		note = "(" + strconv.FormatInt(status.Waiting, 10) + " unread) "
	}
	// A turn that ended badly needs no finding here, because the state and the last turn show it.
	at := slices.IndexFunc(status.Findings, func(f health.Finding) bool {
		return f.Level == health.Problem && f.Type != fault.UnreadMessages && (status.State == spore.StateIdle || f.Type == fault.AwaitsApproval)
	})
	switch last := status.Last; {
	case at >= 0 && status.Findings[at].Spore != status.Name:
		return note + status.Findings[at].Spore + ": " + status.Findings[at].Message
	case at >= 0:
		return note + status.Findings[at].Message
	case last == nil || status.State == spore.StateIdle:
		return note + status.Description
	case status.State == spore.StateRunning && last.Open():
		return note + short.Plural(last.Rounds, "round") + ", " + turnCost(*last)
	case status.State == spore.StateWaiting:
		return note + last.Output
	case status.State == spore.StateFailed:
		return note + string(last.Error) + ": " + last.Detail
	case status.State == spore.StateWrapped || status.State == spore.StateHalted:
		return note + string(last.StopReason)
	default:
		return note
	}
}

func turnCost(turn spore.Turn) string {
	if !turn.Settled {
		return "about " + short.Money(turn.TreeMicros)
	}
	return short.Money(turn.TreeMicros)
}
