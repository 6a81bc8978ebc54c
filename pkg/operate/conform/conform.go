// Package conform tests whether a model can drive spore. Each task is a real turn in a workspace of its
// own, and is graded from the files and the record that it leaves, never by another model.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// Task is one small job, and how to tell that it was done.
type Task struct {
	Name  string `json:"name"`
	Group string `json:"group"`
	About string `json:"about"`

	// tools and softRounds replace the usual ones, if set.
	tools      string
	softRounds int
	files      map[string]string
	message    spore.Message
	// reply is sent if the first turn ends on a question.
	reply  string
	checks []check
}

// Options name the model, and the soft limits of each turn. The hard ones are half as much again.
type Options struct {
	Model, Effort, Temperature string
	Rounds                     int
	Cost                       money.Micros
	Wall                       time.Duration
}

// Verdict is how a task went.
type Verdict string

// The verdicts. Ungraded is for a turn that failed by no fault of the model, such as a provider that is down.
const (
	Pass     Verdict = "pass"
	Fail     Verdict = "fail"
	Ungraded Verdict = "error"
)

// Result is one task's.
type Result struct {
	Task    string       `json:"task"`
	Group   string       `json:"group"`
	Verdict Verdict      `json:"verdict"`
	Why     string       `json:"why,omitempty"`
	Rounds  int          `json:"rounds"`
	Cost    money.Micros `json:"costMicros"`
	// Spore is the one-off run that holds the task's record.
	Spore string `json:"spore"`
}

// Select returns the tasks that have these names or are in these groups, or all of them for no names.
func Select(names []string) ([]Task, error) {
	all := slices.Concat(fileTasks(), commandTasks(), boundaryTasks(), limitTasks(), askingTasks(), fanOutTasks())
	var known []string
	for _, task := range all {
		known = append(known, task.Group, task.Name)
	}
	slices.Sort(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fault.New(fault.Usage, "no task or group named %.80q", name).Hint("%s", suggest.Hint(name, slices.Compact(known)))
		}
	}
	return slices.DeleteFunc(all, func(task Task) bool {
		return len(names) > 0 && !slices.Contains(names, task.Name) && !slices.Contains(names, task.Group)
	}), nil
}

// Run gives a task to a model. An error means that no turn could run, as when a key is missing.
func (task Task) Run(ctx context.Context, host *spore.Host, options Options) (Result, error) {
	ws, err := scaffold.DefineOneOff(host.Config, "conform-"+task.Name, scaffold.Options{
		Model: options.Model, Definition: task.definition(options), DefinitionName: "the task's definition",
		Effort: options.Effort, Temperature: options.Temperature,
	})
	if err == nil {
		err = task.layOut(ws)
	}
	if err != nil {
		return Result{}, err
	}
	left := &evidence{dir: ws.Dir, given: task.files}
	err = left.ask(ctx, host, ws.Name, task.message)
	if err == nil && task.reply != "" && left.last().StopReason == event.Question {
		err = left.ask(ctx, host, ws.Name, spore.Message{Text: task.reply})
	}
	if err != nil {
		_, _ = host.Stop(context.WithoutCancel(ctx), ws.Name)
		_, _ = host.Remove(ws.Name, false) // it refuses one that has had a turn
		return Result{}, err
	}
	result := Result{Task: task.Name, Group: task.Group, Spore: ws.Name}
	for _, turn := range left.turns {
		result.Rounds, result.Cost = result.Rounds+turn.Rounds, result.Cost+turn.TreeMicros
	}
	result.Verdict, result.Why = task.grade(left)
	return result, nil
}

func (task Task) definition(options Options) []byte {
	rounds := cmp.Or(task.softRounds, options.Rounds)
	dollars := float64(options.Cost) / float64(money.Dollar)
	return fmt.Appendf(nil, `---
name: conform
tools: [%s]
rounds: [%d, %d]
cost: [%.6f, %.6f]
wall: [%s, %s]
network: []
---
You are a capable assistant with a workspace of your own on a Linux server.
`, cmp.Or(task.tools, "read, write, edit, exec, wsexec, ask, quiet"), rounds, rounds+(rounds+1)/2, dollars, dollars*1.5,
		units.FormatDuration(options.Wall), units.FormatDuration(options.Wall*3/2))
}

func (task Task) layOut(ws workspace.Workspace) (err error) {
	for name, content := range task.files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(ws.Path(name)), 0o755), os.WriteFile(ws.Path(name), []byte(content), 0o644))
	}
	return err
}

func (task Task) grade(left *evidence) (Verdict, string) {
	modelsOwn := []fault.Type{fault.ModelRefused, fault.ReplyTruncated, fault.EmptyReply, fault.InvalidAnswer}
	switch last := left.last(); {
	case last.StopReason == event.Failed && slices.Contains(modelsOwn, last.Error):
		return Fail, last.Detail
	case last.StopReason == event.Failed, last.StopReason == event.Cancelled, last.StopReason == event.Spend.Hard():
		return Ungraded, cmp.Or(last.Detail, string(last.StopReason))
	case last.StopReason.IsHard():
		return Fail, "it ran into a limit: " + string(last.StopReason)
	}
	for _, check := range task.checks {
		if why := check(left); why != "" {
			return Fail, why
		}
	}
	return Pass, ""
}
