// Package cell is what a command and the runner say to each other about a sub-agent, and how its answer is saved.
package cell

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// Method is asked at the door. It takes a Request and the open prompt, and gives a Result.
const Method = "spawn"

// StopReason is how a cell ended. A cell that ran has one of a turn's, which package event lists.
type StopReason string

// The stop reasons that a caller gives a cell itself.
const (
	// Skipped and Refused are for a cell that did not run.
	Skipped StopReason = "skipped"
	Refused StopReason = "refused"
	// Left is for one that had not started when its batch stopped.
	Left StopReason = "left"
	// Detached is for a cell that runs on.
	Detached StopReason = "detached"
	// Failed and Cancelled are the same as a turn's.
	Failed    StopReason = "error"
	Cancelled StopReason = "cancelled"
)

// ReportFile holds a detached cell's line, in its directory, once it has ended.
const ReportFile = "spawn.json"

// Discarded is the Detail of a cell whose answer on-wrap has dropped.
const Discarded = "it answered only after it reached a soft limit, and on-wrap: discard drops such answers"

// MaxWidth is the most cells that one turn runs at once.
const MaxWidth = 512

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
	Answer       *string    `json:"answer"`
	StopReason   StopReason `json:"stopReason"`
	Continuation *string    `json:"continuation"`
	Rounds       int        `json:"rounds"`
	Cost         float64    `json:"cost"`
	ElapsedMs    int64      `json:"elapsedMs"`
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
	// Key stands for all that the answer depends on.
	Key string `json:"key,omitempty"`
}

// Marker names the file that stands in a cell's directory while the cell itself could write to the
// answer's path. If it outlives the cell, whatever lies at that path is no answer.
func Marker(answer string) string {
	sum := sha256.Sum256([]byte(filepath.Clean(answer)))
	return ".spawning-" + hex.EncodeToString(sum[:8])
}

// Fail gives the result an error in place of an answer.
func (r *Result) Fail(reason StopReason, err error) {
	failure := fault.From(err, fault.Internal)
	r.StopReason, r.Error, r.Detail, r.Output = reason, failure.Type, failure.Error(), ""
}

// Text is the output with a newline at its end.
func (r *Result) Text() string { return strings.TrimSuffix(r.Output, "\n") + "\n" }
