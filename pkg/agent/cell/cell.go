// Package cell is the caller's side of a sub-agent: what it asks the runner, and what it does with the answer.
//
// The caller opens the prompt and writes the answer itself, from inside its own sandbox. So a
// spawn can never read or replace a file that its caller could not.
package cell

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/cli"
)

// Method is asked at the door. It takes a Request and the open prompt, and gives a Result.
const Method = "spawn"

// The stop reasons of a cell that did not run.
const (
	Skipped event.StopReason = "skipped"
	Refused event.StopReason = "refused"
)

// Detached is the stop reason of a cell that runs on.
const Detached event.StopReason = "detached"

// ReportFile holds a detached cell's line, in its directory, once it has ended.
const ReportFile = "spawn.json"

// Discarded is the Detail of a cell whose answer on-wrap has dropped.
const Discarded = "it answered only at a soft limit, and on-wrap is discard"

// Exhausted is the exit status that stops xargs.
const Exhausted cli.Status = 255

// Request asks for one cell. Paths are bytes, since they need not be UTF-8.
type Request struct {
	Precursor string
	// Dir is absolute, with no symbolic link in it. Answer, which may be empty, is relative to it.
	Dir, Answer []byte
	// Detach has the runner answer once the cell has started, and itself save the answer and the ReportFile.
	Detach bool
}

// Report is a cell's line of JSON.
type Report struct {
	Precursor string `json:"precursor"`
	Dir       string `json:"ws"`
	// Answer is the path of the answer, if that file is there.
	Answer       *string          `json:"answer"`
	StopReason   event.StopReason `json:"stopReason"`
	Continuation *string          `json:"continuation"`
	Rounds       int              `json:"rounds"`
	Cost         float64          `json:"cost"`
	ElapsedMs    int64            `json:"elapsedMs"`
	// Attach tells apart the cells of a shell, whose directories say nothing.
	Attach []string   `json:"attach,omitempty"`
	CellNo int64      `json:"cellNo,omitempty"`
	Error  fault.Type `json:"error,omitempty"`
	Detail string     `json:"detail,omitempty"`
}

// Result is how a cell ended.
type Result struct {
	Report
	// Output is empty unless there is an answer to keep.
	Output string `json:"output,omitempty"`
}

// Marker names the file that stands in a cell's directory while the cell itself could write to the
// answer's path. If it outlives the cell, whatever lies at that path is no answer.
func Marker(answer string) string {
	sum := sha256.Sum256([]byte(filepath.Clean(answer)))
	return ".spawning-" + hex.EncodeToString(sum[:8])
}

// Fail gives the result an error in place of an answer.
func (r *Result) Fail(reason event.StopReason, err error) {
	failure := fault.From(err, fault.Internal)
	r.StopReason, r.Error, r.Detail, r.Output = reason, failure.Type, failure.Error(), ""
}

// Status is the exit status of spore-spawn.
func (r *Result) Status() cli.Status {
	switch {
	case r.Output != "" || r.StopReason == Skipped || r.StopReason == Detached:
		return 0
	case slices.Contains([]fault.Type{fault.BudgetSpent, fault.SpendLimit, fault.WrappingUp, fault.Paused}, r.Error) || r.StopReason == event.Spend.Hard():
		return Exhausted
	case r.StopReason == Refused:
		return cli.Refused
	}
	return cli.Failed
}

// Trouble says why there is no answer.
func (r *Result) Trouble() string {
	text := r.Detail
	if text == "" {
		text = "it ended with no answer"
	}
	if r.Error != "" {
		text += " (" + string(r.Error) + ")"
	}
	if r.StopReason != Refused {
		text = cmp.Or(strings.Join(r.Attach, " "), r.Dir) + ": " + string(r.StopReason) + ": " + text
	}
	return plain.Line(text, 2000)
}

// Print writes the line.
func (r Report) Print() error { return printLine(r) }

// printLine takes turns with the processes that share its pipe, which keeps only a short write whole.
func printLine(line any) error {
	if lock := filelock.PerProcess(); lock.Wait(os.Stdout) == nil {
		defer lock.Release(os.Stdout)
	}
	return cli.JSON(line)
}

// Finish prints the line or, for a filter, the answer, and returns the exit status. As JSON, a filter's answer is in its line.
func (r *Result) Finish(filter, asJSON bool) (err error) {
	status := r.Status()
	if status != 0 {
		cli.Notef("spore-spawn: %s", r.Trouble())
	}
	switch {
	case !filter:
		err = r.Print()
	case asJSON:
		err = printLine(r)
	case status == 0:
		_, err = io.WriteString(os.Stdout, r.text())
	}
	if err != nil { // which is no refusal, since the cell may have run
		return cli.WithStatus(fault.New(fault.From(err, fault.Internal).Type, "the output is lost: %w", err), max(status, cli.Failed))
	}
	return status
}

func (r *Result) text() string { return strings.TrimSuffix(r.Output, "\n") + "\n" }
