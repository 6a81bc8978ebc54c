package spore

import (
	"context"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

// Await is like Follow, for a caller that has only the message's number (Sent.InboxNo).
func (h *Host) Await(ctx context.Context, name string, inboxNo int64) (Result, error) {
	rec, err := h.record(name)
	if err != nil {
		return Result{}, err
	}
	defer rec.Close()
	var sent Sent
	err = rec.Read(func(tx record.Tx) {
		if _, latest := tx.Inbox(); inboxNo < 1 || inboxNo > latest {
			tx.Fail(fault.New(fault.NotFound, "%s has no message %d", rec.Workspace.Name, inboxNo))
		}
		sent.stamp(tx, inboxNo)
	})
	if err != nil {
		return Result{}, err
	}
	return h.follow(ctx, rec, sent, Observer{})
}
