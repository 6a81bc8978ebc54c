// Package query runs SQL from a person or a model on a record.
//
// Each query gets a process of its own, since SQLite cannot be interrupted between two rows. The process
// opens the database read-only, gives up every other file, and has limits on its memory and CPU time.
package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/query/sqlarg"
)

// Verb is the hidden verb of spore that calls Serve.
const Verb = "__sql"

// The ways a query fails, besides fault.Denied and fault.TooLarge.
const (
	Bad     fault.Type = "BAD_QUERY"
	TooSlow fault.Type = "QUERY_TOO_SLOW"
)

const (
	// DefaultTime is the CPU time that a query gets unless its Request says otherwise.
	DefaultTime = 30 * time.Second
	maxMemory   = 512 * units.MB
	maxValue    = 64 * units.MB
)

// Request is a query, and the form of its rows.
type Request struct {
	sqlarg.Query
	// Table, which is for a terminal, takes the place of TSV. Width is the terminal's.
	Table  bool `json:"table,omitempty"`
	Colour bool `json:"colour,omitempty"`
	Width  int  `json:"width,omitempty"`
	// Time caps CPU time, to the next second. Waiting for the reader of the rows takes none.
	Time time.Duration `json:"time,omitempty"`
}

// Job is a Request on one database.
type Job struct {
	Request
	// Path is bytes, since it need not be UTF-8.
	Path []byte `json:"path"`
	// Trusted lets the query run on a kernel with no Landlock.
	Trusted bool `json:"trusted,omitempty"`
}

// Run writes a query's rows. It kills the query if the context ends, and the query never outlives the caller.
func Run(ctx context.Context, job Job, rows io.Writer) error {
	child, err := sibling.Verb(ctx, Verb)
	if err != nil {
		return err
	}
	job.Time = (cmp.Or(max(job.Time, 0), DefaultTime) + time.Second - 1).Truncate(time.Second)
	input, _ := json.Marshal(job)
	var complaint bytes.Buffer
	child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(input), rows, &complaint
	child.Env = []string{"GOTRACEBACK=none"}
	if zone, set := os.LookupEnv("TZ"); set {
		child.Env = append(child.Env, "TZ="+zone)
	}
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err = child.Run(); err == nil || ctx.Err() != nil || child.ProcessState == nil || child.ProcessState.Success() {
		return cmp.Or(ctx.Err(), err)
	}
	state := child.ProcessState
	switch failure := new(fault.Error); {
	case state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGPIPE:
		return io.ErrClosedPipe
	case json.Unmarshal(complaint.Bytes(), failure) == nil:
		return failure
	case bytes.Contains(complaint.Bytes(), []byte("memory")): // the Go runtime's last words
		return outOfMemory()
	case state.UserTime()+state.SystemTime() > job.Time/2:
		return fault.New(TooSlow, "the query was stopped after %s of CPU time", units.FormatDuration(job.Time)).Hint("narrow it with WHERE or LIMIT")
	}
	return fault.New(fault.Internal, "the query's process died: %w %s", err, plain.Line(complaint.String(), 200))
}

func outOfMemory() error {
	return fault.New(fault.TooLarge, "the query needs more than %s of memory, or a value of over %s", units.FormatSize(maxMemory), units.FormatSize(maxValue)).
		Hint("select or sort less at a time")
}
