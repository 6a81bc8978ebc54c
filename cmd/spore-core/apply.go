package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/apply"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("apply", managing, "Make this machine match a folder of definitions, schedules, hooks and actions.", &applyVerb{})
}

type applyVerb struct {
	Dir   string `arg:"" help:"The folder; see spore-apply(7)."`
	Check bool   `help:"Change nothing: check the folder and show the difference. Exit 1 if there is one."`
	Prune bool   `help:"Also remove what is no longer in the folder even if it has a history, such as a spore with its turns."`
}

func (v *applyVerb) Run(flags *globals, host *spore.Host) error {
	if !v.Check {
		lock, err := apply.Lock(host.Config)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	plan, err := apply.Prepare(host, v.Dir, v.Prune)
	if err != nil {
		return err
	}
	if len(plan.Mistakes) > 0 {
		warn(plan.Mistakes...)
		err = fault.New(plan.Mistakes[0].Type, "%s has %s, so nothing was changed", v.Dir, short.Plural(len(plan.Mistakes), "mistake"))
	} else if !v.Check {
		if err = plan.Apply(); err != nil {
			err = cli.WithStatus(err, cli.Failed)
		}
	}
	if flags.JSON && err == nil {
		err = cli.JSON(plan)
	} else if !flags.JSON {
		v.print(plan)
	}
	if err == nil && slices.ContainsFunc(plan.Steps, func(step *apply.Step) bool { return !step.Done }) {
		return cli.Failed
	}
	return err
}

func (v *applyVerb) print(plan *apply.Plan) {
	for _, step := range plan.Steps {
		switch {
		case step.Verb == apply.Keep:
			printLine("keep %s: it is no longer in the folder, but has %s; --prune removes it", step.Path, step.History)
		case !v.Check && !step.Done:
		case step.History != "":
			printLine("%s %s, which has %s", step.Verb, step.Path, step.History)
		case step.Edited:
			printLine("%s %s, which was made or edited on this machine; its text is saved in %s", step.Verb, step.Path, cmp.Or(step.Saved, "the state directory"))
		default:
			printLine("%s %s", step.Verb, step.Path)
		}
		if v.Check && step.Diff != "" {
			printLine("%s", strings.TrimSuffix(step.Diff, "\n"))
		}
	}
	if len(plan.Mistakes) == 0 {
		warn(plan.Notes...)
	}
}
