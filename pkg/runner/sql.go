package runner

import (
	"context"
	"io/fs"
	"os"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/sqlarg"
	"github.com/spore/spore/pkg/record/workspace"
)

// maxQueries is how many queries run at once, since their memory is outside the sandbox's limit. Any more wait.
const maxQueries = 4

// query lets a spore's own commands read its record.
func (d caller) query(ctx context.Context, asked sqlarg.Query) (rpc.None, error) {
	r, files := d.run, rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	// It must be a pipe. With a file, the query could write past the sandbox's limit on file size.
	if len(files) != 1 || !isPipe(files[0]) {
		return rpc.None{}, fault.New(fault.Usage, "a query comes with one pipe, for its rows")
	}
	select {
	case r.queries <- struct{}{}:
		defer func() { <-r.queries }()
	case <-ctx.Done():
		return rpc.None{}, ctx.Err()
	}
	query := inspection.RecordQuery{Query: inspection.Query{Query: asked}, Path: r.turn.ws.Path(workspace.State)}
	// A person's message may hold a key, and so may a record from before that key was known.
	rows := &pipes{secrets: r.knownSecrets()}
	end, err := rows.drainTo(files[0])
	if err != nil {
		return rpc.None{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = files[0].Close() })()
	defer rows.copying.Wait()
	defer end.Close()
	return rpc.None{}, query.Run(ctx, r.unsafe(), end)
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}
