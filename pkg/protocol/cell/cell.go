// Package cell is what a command and the runner say to each other about a sub-agent, and how its answer is saved. The code and the
// record call a sub-agent a cell.
package cell

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// Method starts a sub-agent. A command calls it on the runner's socket. It takes a Request and the open prompt, and gives a
// Result.
const Method = "spawn"

// StopReason is how a sub-agent ended. One that ran has one of a turn's stop reasons, which package event lists.
type StopReason string

// The stop reasons that the code around a sub-agent sets itself, in the runner or in the caller.
const (
	// Skipped and Refused are for a sub-agent that did not run.
	Skipped StopReason = "skipped"
	Refused StopReason = "refused"
	// Left is for one that had not started when its batch stopped.
	Left StopReason = "left"
	// Detached is for a sub-agent that is still running.
	Detached StopReason = "detached"
	// Failed and Cancelled are the same as a turn's.
	Failed    StopReason = "error"
	Cancelled StopReason = "cancelled"
)

// ReportFile is the file in a detached sub-agent's directory that gets its Report when it ends.
const ReportFile = "spawn.json"

// Discarded is the Detail of a sub-agent whose answer on-wrap has dropped.
const Discarded = "it answered only after it reached a soft limit, and on-wrap: discard drops such answers"

// MaxWidth is the most sub-agents that one turn runs at once.
const MaxWidth = 512

// Request asks for one sub-agent. Paths are bytes, since they need not be UTF-8.
type Request struct {
	Precursor string
	// Dir is absolute, with no symbolic link in it. Answer, which may be empty, is relative to it.
	Dir, Answer []byte
	// Detach makes the runner answer as soon as the sub-agent has started. The runner then saves the answer and the ReportFile
	// itself.
	Detach bool
}

// Report is the line of JSON that is printed for a sub-agent.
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
	// Attach names the attached files. They identify a sub-agent that a shell started, since its directory does not.
	Attach []string   `json:"attach,omitempty"`
	CellNo int64      `json:"cellNo,omitempty"`
	Error  fault.Type `json:"error,omitempty"`
	Detail string     `json:"detail,omitempty"`
}

// Result is how a sub-agent ended.
type Result struct {
	Report
	// Output is empty unless there is an answer to keep.
	Output string `json:"output,omitempty"`
	// Key identifies all the inputs that the answer depends on.
	Key string `json:"key,omitempty"`
}

// Marker names a file that exists in a sub-agent's directory while the sub-agent itself could write to the answer's path. If the
// marker is still there after the sub-agent has ended, the file at that path is not a real answer.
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
