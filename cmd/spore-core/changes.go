package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("diff", reading, "Show what a spore changed in the directories that it writes.", &diffVerb{})
	register("undo", managing, "Undo the changes of a spore's last turn.", &settleVerb{action: changes.Undo, settle: (*spore.Host).Undo})
	register("redo", managing, "Redo the changes that were last undone.", &settleVerb{action: changes.Redo, settle: (*spore.Host).Redo})
	register("reject", managing, "Undo all of a spore's pending changes.", &settleVerb{action: changes.Reject, settle: (*spore.Host).Reject})
	register("accept", managing, "Keep all of a spore's pending changes.", &acceptVerb{})
}

type diffVerb struct {
	Name  string `arg:"" help:"The spore, or . for the current directory's."`
	Turn  int64  `placeholder:"N" help:"The turn. The default is the pending changes, or else the turn that spore undo would pick."`
	Names bool   `help:"List the paths, with no content."`
	All   bool   `help:"Show each file in git directories and ignored folders, in place of their summaries."`
	Old   string `placeholder:"PATH" help:"Print a file as it was before the turn changed it."`
}

func (v *diffVerb) Run(flags *globals, host *spore.Host) error {
	if err := findChanger(host, &v.Name, v.Turn, changes.Accept, changes.Undo); err != nil {
		return err
	}
	net, err := host.Changes(v.Name, spore.ChangeQuery{Turn: v.Turn, All: v.All || v.Old != ""})
	if err != nil {
		return err
	}
	ws, err := host.Workspace(v.Name)
	if err != nil {
		return err
	}
	if ws.HasOpenJournal() {
		cli.Notef("spore: %s is still running; the changes of a command or a job are shown once it has ended", ws.Name)
	}
	if v.Old != "" {
		return v.printOld(ws, net)
	}
	for _, change := range net {
		var text string
		if !v.Names {
			if text, err = changes.StoreOf(ws).Diff(change); err != nil {
				return err
			}
		}
		switch {
		case flags.JSON:
			err = cli.JSON(struct {
				spore.Change
				Diff string `json:"diff,omitempty"`
			}{change, text})
		case v.Names:
			printChange(change)
		case cli.IsTerminal(os.Stdout):
			_, err = fmt.Print(plain.Text(text))
		default:
			_, err = fmt.Print(text) // a patch must keep its exact bytes
		}
		if err != nil {
			return err
		}
		if change.Doubt != "" && !flags.JSON && !change.IsDir() {
			cli.Notef("spore: %q may be your own change: %s", change.Path, change.Doubt.Why())
		}
	}
	return nil
}

// printOld prints a file as it was before the turn. The path is relative to the working directory or, failing that, to the
// top of a project.
func (v *diffVerb) printOld(ws workspace.Workspace, net []spore.Change) error {
	here, _ := unix.Getwd()
	at := slices.IndexFunc(net, func(c spore.Change) bool {
		return c.Abs() == filepath.Join(here, v.Old) || c.Abs() == filepath.Clean(v.Old)
	})
	if at < 0 {
		at = slices.IndexFunc(net, func(c spore.Change) bool { return c.Path == filepath.Clean(v.Old) })
	}
	switch {
	case at < 0:
		return fault.New(fault.NotFound, "%q is not among those changes", v.Old).Hint("--turn picks the turn, and --names --all lists its paths")
	case !net[at].Before.IsFile() && !net[at].Before.IsLink():
		return fault.New(fault.NotFound, "%q was not a file before that turn", v.Old)
	case net[at].Before.Expired:
		return fault.New(fault.NotFound, "cannot print %q: %s", v.Old, snapshot.Expired)
	case !net[at].Before.Kept():
		return fault.New(fault.NotFound, "no copy of %q was saved", v.Old).Hint("a file that was only moved is still under its new name")
	}
	old, err := changes.StoreOf(ws).Open(net[at].Before)
	if err != nil {
		return err
	}
	defer old.Close()
	if !cli.IsTerminal(os.Stdout) {
		_, err = io.Copy(os.Stdout, old)
		return err
	}
	if net[at].Before.Size > snapshot.MaxText {
		return fault.New(fault.TooLarge, "%q is too large for a terminal", v.Old).Hint("send the output to a file")
	}
	text, err := io.ReadAll(old)
	fmt.Print(plain.Text(string(text)))
	return err
}

// findChanger works out which spore's changes "." means. If it changes name, it says so.
func findChanger(host *spore.Host, name *string, turnNo int64, actions ...changes.Action) error {
	found, err := host.Changer(*name, turnNo, actions...)
	if err == nil && found != *name {
		cli.Notef("spore: the changes are those of %s", found)
		*name = found
	}
	return err
}

func printChange(change spore.Change) {
	path := change.Path
	if change.IsDir() {
		path += "/"
	}
	if plain.Line(path, len(path)) != path {
		path = fmt.Sprintf("%q", path)
	}
	if remark := change.Remark(); remark != "" {
		path += "  (" + remark + ")"
	}
	printLine("%-8s  %s", change.Kind, path)
}

type settleVerb struct {
	Name  string `arg:"" help:"The spore, or . for the current directory's."`
	Turn  int64  `placeholder:"N" help:"The turn, even if it was undone or accepted before."`
	Force bool   `help:"Include the changes that may be your own. A conflict is still left alone."`

	action changes.Action
	settle func(*spore.Host, context.Context, string, spore.UndoOptions) (spore.Settled, error)
}

func (v *settleVerb) Run(flags *globals, host *spore.Host) error {
	if err := findChanger(host, &v.Name, v.Turn, v.action); err != nil {
		return err
	}
	settled, err := v.settle(host, context.Background(), v.Name, spore.UndoOptions{Turn: v.Turn, Force: v.Force})
	return reportSettled(flags, v.Name, settled, err)
}

type acceptVerb struct {
	Name string `arg:"" help:"The spore, or . for the current directory's."`
}

func (v *acceptVerb) Run(flags *globals, host *spore.Host) error {
	if err := findChanger(host, &v.Name, 0, changes.Accept); err != nil {
		return err
	}
	settled, err := host.Accept(v.Name)
	return reportSettled(flags, v.Name, settled, err)
}

const maxLeftShown = 100

// reportSettled prints the result of undo, redo, accept or reject. It fails if any change was left alone, so that a script
// can tell.
func reportSettled(flags *globals, name string, settled spore.Settled, err error) error {
	if fault.Is(err, fault.NothingToDo) {
		return cli.WithStatus(err, cli.Failed)
	}
	if err == nil && flags.JSON {
		err = cli.JSON(settled)
	}
	if err == nil && !flags.JSON {
		for _, change := range settled.Done {
			printChange(change)
		}
		if len(settled.Done)+len(settled.Left) == 0 && settled.Action != changes.Accept {
			cli.Notef("spore: no file had to change: each is already as the %s would leave it", settled.Action)
		}
		forcible := 0
		for i, left := range settled.Left {
			if i < maxLeftShown {
				cli.Notef("spore: %s", left)
			}
			if left.Forcible {
				forcible++
			}
		}
		if more := len(settled.Left) - maxLeftShown; more > 0 {
			cli.Notef("spore: and %d more, which --json lists", more)
		}
		for _, advice := range settled.Advice(name) {
			cli.Notef("spore: %s", advice)
		}
		if verb := settled.Action; forcible > 0 {
			if verb != "redo" {
				verb = "undo"
			}
			cli.Notef("spore: spore %s %s --turn %d --force also changes %s, despite the reason given above", verb, name, settled.Turns[len(settled.Turns)-1], short.Plural(forcible, "path"))
		}
	}
	if err == nil && len(settled.Left) > 0 {
		return cli.Failed
	}
	return err
}
