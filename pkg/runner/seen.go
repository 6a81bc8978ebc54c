package runner

import (
	"context"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
)

// seen tells the agent which version of a file its model knows. Only the record remembers that from turn to turn.
func (r *run) seen(_ context.Context, path string) (seen protocol.Seen, err error) {
	var roots []string
	for _, dir := range r.plan.Lent {
		if dir.IsTree() {
			roots = append(roots, dir.Root)
		}
	}
	err = r.turn.rec.Read(func(tx record.Tx) { seen = tx.Seen(r.Run, path, roots) })
	return seen, err
}
