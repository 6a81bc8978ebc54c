package record

import (
	"iter"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
)

// BatchOfTurn is the tally that a turn's items count in. Its BatchNo is zero if this is not the record of a batch.
func (tx Tx) BatchOfTurn(turnNo int64) (b Batch) {
	tx.Row(selectBatch+"WHERE turnNo <= ? ORDER BY batchNo DESC LIMIT 1", turnNo).Scan(b.columns()...)
	return b
}

// NumberedItem is an item with its place in the record.
type NumberedItem struct {
	ItemNo int64 `json:"itemNo"`
	Item
}

const selectNumberedItem = "SELECT itemNo, batchNo, " + itemColumns

// ItemsBack ranges, newest first, over the items of a batch that come before a number, or only over those that failed or missed their check.
func (tx Tx) ItemsBack(batchNo int64, onlyFailed bool, before int64) iter.Seq[NumberedItem] {
	// The items of earlier batches come next in the table, and the first of them ends the range.
	which := "batchNo <= ?"
	if onlyFailed {
		which = "batchNo = ? AND (output IS NULL OR verdict = 'fail')"
	}
	return func(yield func(NumberedItem) bool) {
		for row := range tx.Rows(selectNumberedItem+" FROM item WHERE "+which+" AND itemNo < ? ORDER BY itemNo DESC", batchNo, before) {
			var item NumberedItem
			var of int64
			if !row.Scan(append([]any{&item.ItemNo, &of}, item.columns()...)...) || of != batchNo || !yield(item) {
				return
			}
		}
	}
}

// Item returns one item with its Messages. Its ItemNo is zero if there is none.
func (tx Tx) Item(itemNo int64) (item NumberedItem) {
	tx.Row(selectNumberedItem+", messages FROM item WHERE itemNo = ?", itemNo).
		Scan(append(append([]any{&item.ItemNo, new(int64)}, item.columns()...), col(&item.Messages))...)
	return item
}

// Cause is one way in which items of a batch failed.
type Cause struct {
	StopReason event.StopReason `json:"stopReason"`
	Error      fault.Type       `json:"error,omitempty"`
	Items      int              `json:"items"`
	// ItemNo and Detail are those of the first item that failed this way.
	ItemNo int64  `json:"itemNo"`
	Detail string `json:"detail,omitempty"`
}

// Causes groups the failures of a batch, the commonest first.
func (tx Tx) Causes(batchNo int64) (causes []Cause) {
	for row := range tx.Rows(`SELECT stopReason, error, count(*), min(itemNo), detail FROM item
		WHERE batchNo = ? AND output IS NULL GROUP BY stopReason, error ORDER BY 3 DESC, 4`, batchNo) {
		var c Cause
		row.Scan(&c.StopReason, col(&c.Error), &c.Items, &c.ItemNo, col(&c.Detail))
		causes = append(causes, c)
	}
	return causes
}
