package view

import (
	"context"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

const (
	batchesListed = 8
	runsListed    = 500
)

// sporeRow is a spore, a conversation, a batch or a one-off run.
type sporeRow struct {
	spore.Status
	Batch record.Batch `json:"batch,omitzero"`
}

// spores lists the spores with their conversations, and the latest batches. With "runs" it lists only the latest one-off runs and batches.
func (d data) spores(_ context.Context, q *query) (any, error) {
	if q.Has("runs") {
		return d.oneOffs("", runsListed)
	}
	list, err := d.host.List(spore.ListOptions{Conversations: true})
	if err != nil {
		return nil, err
	}
	batches, err := d.oneOffs(workspace.BatchPrefix, batchesListed)
	return append(rowsOf(list), batches...), err
}

// oneOffs lists the one-offs whose names start with prefix: first those that are running, and then the latest.
func (d data) oneOffs(prefix string, limit int) ([]sporeRow, error) {
	list, err := d.host.List(spore.ListOptions{OneOffs: true, Prefix: prefix})
	slices.SortStableFunc(list, func(a, b spore.Status) int {
		switch runs := a.State == spore.StateRunning; {
		case runs == (b.State == spore.StateRunning):
			return b.ActiveAt().Compare(a.ActiveAt())
		case runs:
			return -1
		}
		return 1
	})
	rows := rowsOf(list[:min(len(list), limit)])
	for i := range rows {
		if strings.HasPrefix(rows[i].Name, workspace.BatchPrefix) {
			_ = d.read(rows[i].Name, func(tx record.Tx) { rows[i].Batch = tx.LastBatch() }) // the row's status already shows any error
		}
	}
	return rows, err
}

func rowsOf(list []spore.Status) []sporeRow {
	rows := make([]sporeRow, len(list))
	for i, status := range list {
		if rows[i].Status = status; status.Last != nil {
			status.Last.Output = plain.Text(status.Last.Output)
		}
	}
	return rows
}
