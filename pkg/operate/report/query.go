package report

import (
	"context"
	"io"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
)

// Query runs one read-only SQL statement on a spore's record, in a process of its own, and writes the rows.
func Query(ctx context.Context, cfg *config.Config, name string, request inspection.Query, rows io.Writer) error {
	// Opening the record refuses one that is too new. As the last to close it, this process also cleans up SQLite's files
	// after the child.
	rec, err := lookup.Record(cfg, name)
	if err != nil {
		return err
	}
	defer rec.Close()
	return inspection.RecordQuery{Query: request, Path: rec.Workspace.Path(workspace.State)}.Run(ctx, true, rows)
}
