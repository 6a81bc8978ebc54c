package view

import (
	"cmp"
	"context"
	"math"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// items lists a batch's items, newest first. "before" gives the number to start below, and "failed" picks only the failed
// ones. Each has only the start of its answer.
func (d data) items(_ context.Context, q *query) (any, error) {
	var items []record.NumberedItem
	err := d.read(q.Get("spore"), func(tx record.Tx) {
		for item := range tx.ItemsBack(q.number("batch"), q.Has("failed"), cmp.Or(q.number("before"), math.MaxInt64)) {
			item.Output = plain.Line(item.Output, 200)
			if items = append(items, item); len(items) > rowsInList {
				break
			}
		}
	})
	return firstOf(items), err
}

// item returns one item, with its whole conversation.
func (d data) item(_ context.Context, q *query) (any, error) {
	type said struct {
		Role message.Role `json:"role"`
		Text string       `json:"text"`
	}
	var shown struct {
		record.NumberedItem
		Said []said `json:"said"`
	}
	err := d.read(q.Get("spore"), func(tx record.Tx) { shown.NumberedItem = tx.Item(q.number("item")) })
	if err == nil && shown.ItemNo == 0 {
		err = fault.New(fault.NotFound, "%s has no such item", q.Get("spore"))
	}
	phrase := phraseOf(q.Get("find"))
	shown.Said, shown.Output = []said{}, readable(shown.Output, phrase)
	for _, m := range shown.Messages {
		shown.Said = append(shown.Said, said{m.Role, readable(m.Text, phrase)})
	}
	return shown, err
}
