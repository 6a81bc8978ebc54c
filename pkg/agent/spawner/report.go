// Package spawner is the caller's side of a sub-agent: what it asks the runner, and what it does with the answer.
//
// The caller opens the prompt and writes the answer itself, from inside its own sandbox. So a
// spawn can never read or replace a file that its caller could not.
package spawner

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/ui/cli"
)

// Exhausted is the exit status that stops xargs.
const Exhausted cli.Status = 255

// Status is the exit status of spore-spawn.
func Status(r *cell.Result) cli.Status {
	switch {
	case r.Output != "" || r.StopReason == cell.Skipped || r.StopReason == cell.Detached:
		return 0
	case slices.Contains([]fault.Type{fault.BudgetSpent, fault.SpendLimit, fault.WrappingUp, fault.Paused}, r.Error) || r.StopReason == cell.StopReason(event.Spend.Hard()):
		return Exhausted
	case protocol.Fatal(r.Error):
		return Exhausted
	case r.StopReason == cell.Refused:
		return cli.Refused
	}
	return cli.Failed
}

// Cause says why there is no answer.
func Cause(r *cell.Result) string {
	text := cmp.Or(r.Detail, "it ended with no answer")
	if r.Error != "" {
		text += " (" + string(r.Error) + ")"
	}
	return plain.Line(text, 2000)
}

// Trouble is Cause, with the sub-agent that it is about.
func Trouble(r *cell.Result) string {
	if r.StopReason == cell.Refused {
		return Cause(r)
	}
	return plain.Line(cmp.Or(strings.Join(r.Attach, " "), r.Dir)+": "+string(r.StopReason)+": "+Cause(r), 2000)
}

// Print writes a sub-agent's line of JSON.
func Print(r cell.Report) error { return printLine(r) }

// printLine writes under a lock that it shares with the other writers of stdout. A pipe keeps only short writes whole.
func printLine(line any) error {
	if lock := filelock.PerProcess(); lock.Wait(os.Stdout) == nil {
		defer lock.Release(os.Stdout)
	}
	return cli.JSON(line)
}

// Finish prints the result's line of JSON, and returns the exit status. With filter, it prints the answer instead. With asJSON
// too, it prints a line that includes the answer.
func Finish(r *cell.Result, filter, asJSON bool) (err error) {
	status := Status(r)
	r.Key = ""
	if status != 0 {
		cli.Notef("spore-spawn: %s", Trouble(r))
	}
	switch {
	case !filter:
		err = Print(r.Report)
	case asJSON:
		err = printLine(r)
	case status == 0:
		_, err = io.WriteString(os.Stdout, r.Text())
	}
	if err != nil { // the sub-agent may have run, so this is not reported as refused
		return cli.WithStatus(fault.New(fault.From(err, fault.Internal).Type, "the output is lost: %w", err), max(status, cli.Failed))
	}
	return status
}
