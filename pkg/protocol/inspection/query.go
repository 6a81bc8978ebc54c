package inspection

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/sqlarg"
)

const (
	// DefaultQueryTime is the CPU time that a query gets unless it says otherwise.
	DefaultQueryTime = 30 * time.Second
	// MaxQueryValue limits one value in a row.
	MaxQueryValue = 64 * units.MB
)

// Query is a statement, and the form of its rows.
type Query struct {
	sqlarg.Query
	// Table, which is for a terminal, takes the place of TSV. Width is the terminal's.
	Table, Colour bool
	Width         int
	// Time limits CPU time, and is rounded up to a second. Waiting for the reader of the rows does not count.
	Time time.Duration
}

// RecordQuery is a Query on the database at Path.
type RecordQuery struct {
	Query
	Path string
}

// PrintRows is the method of QueryJob. It comes with a file for the rows, and reports whether the reader took them all.
var PrintRows = Method[RecordQuery, bool]{"query.print", "running the query", 0}

// Run writes the rows from a separate process, which can be killed. SQLite cannot be interrupted between two rows.
func (q RecordQuery) Run(ctx context.Context, unsafe bool, rows io.Writer) error {
	file, isFile := rows.(*os.File)
	if !isFile {
		return q.runThroughPipe(ctx, unsafe, rows)
	}
	helper := NewHelper(QueryJob, unsafe, nil)
	defer helper.Close()
	q.Time = (cmp.Or(max(q.Time, 0), DefaultQueryTime) + time.Second - 1).Truncate(time.Second)
	switch taken, err := PrintRows.Call(ctx, helper, q, file); {
	case fault.Is(err, fault.InspectionTooSlow):
		return fault.New(fault.QueryTooSlow, "the query was stopped after %s of CPU time", units.FormatDuration(q.Time)).Hint("narrow it with WHERE or LIMIT")
	case fault.Is(err, fault.TooLarge):
		return fault.New(fault.TooLarge, "the query needs more than %s of memory, or a value of over %s", units.FormatSize(QueryJob.Memory), units.FormatSize(MaxQueryValue)).
			Hint("select or sort less at a time")
	case err == nil && !taken:
		return io.ErrClosedPipe
	default:
		return err
	}
}

func (q RecordQuery) runThroughPipe(ctx context.Context, unsafe bool, rows io.Writer) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	ran := make(chan error, 1)
	go func() {
		defer theirs.Close()
		ran <- q.Run(ctx, unsafe, theirs)
	}()
	_, err = io.Copy(rows, ours)
	_ = ours.Close()
	return cmp.Or(err, <-ran)
}
