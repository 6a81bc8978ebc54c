package record

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// Batch is the tally of one run of spore batch, or of one shell line of spawns.
type Batch struct {
	BatchNo   int64     `json:"batchNo"`
	StartedAt time.Time `json:"startedAt"`
	LastAt    time.Time `json:"lastAt"`
	Precursor string    `json:"precursor"`
	// Total is zero for a shell line, whose length nobody knows.
	Total int `json:"total,omitempty"`
	// Skipped counts the items that an earlier run of the batch had answered.
	Answered int          `json:"answered"`
	Skipped  int          `json:"skipped"`
	Failed   int          `json:"failed"`
	Cost     money.Micros `json:"costMicros"`
	// Passed and Missed count the verdicts of an eval, with those of the skipped items.
	Passed int `json:"passed,omitempty"`
	Missed int `json:"missed,omitempty"`
}

const selectBatch = "SELECT batchNo, startedAt, lastAt, precursor, total, answered, skipped, failed, costMicros, passed, missed FROM batch "

func (b *Batch) columns() []any {
	return []any{&b.BatchNo, col(&b.StartedAt), col(&b.LastAt), &b.Precursor, col(&b.Total), &b.Answered, &b.Skipped, &b.Failed, &b.Cost, &b.Passed, &b.Missed}
}

// Skip counts an item that an earlier run has answered.
func (b *Batch) Skip(item *Item) {
	b.Skipped++
	b.grade(item)
}

func (b *Batch) grade(item *Item) {
	switch item.Verdict {
	case Pass:
		b.Passed++
	case Fail:
		b.Missed++
	}
}

// Verdict is what an eval's check made of an answer.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Fail Verdict = "fail"
)

// Item is one attempt at an item of a batch. It has an Output unless it failed.
type Item struct {
	itemNo int64

	ID string `json:"id"`
	// Key is a hash of everything that the answer depends on.
	Key string `json:"-"`
	// RunID is that of its model calls.
	RunID string `json:"runId"`
	Ending
	Rounds     int          `json:"rounds"`
	Cost       money.Micros `json:"costMicros"`
	DurationMs int64        `json:"durationMs"`
	// OneOff names the workspace of an item with tools, which has its messages and charges.
	OneOff  string  `json:"oneOff,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`

	// These fields are written but never read back. Messages is the conversation before the Output.
	Messages []message.Message `json:"-"`
	Charges  []protocol.Charge `json:"-"`
	// Deferred says that the item used the replies of deferred calls. Counted is the part of Cost that an earlier attempt
	// already recorded.
	Deferred bool         `json:"-"`
	Counted  money.Micros `json:"-"`
}

// BeginBatch starts a new tally, and returns its number.
func (tx Tx) BeginBatch(turnNo int64, precursor string, total int) int64 {
	return tx.Exec("INSERT INTO batch (turnNo, startedAt, lastAt, precursor, total) VALUES (?1, ?2, ?2, ?3, ?4)", turnNo, tx.now(), precursor, col(&total)).ID
}

// LastBatch returns the latest tally. Its BatchNo is zero if this is not the record of a batch.
func (tx Tx) LastBatch() (b Batch) {
	tx.Row(selectBatch + "ORDER BY batchNo DESC LIMIT 1").Scan(b.columns()...)
	return b
}

// AddItems records items that have ended, and adds them and the skipped ones to the tally. It emits no event for each item,
// since that would triple the size of the record.
func (tx Tx) AddItems(batchNo, turnNo int64, items []*Item, skipped Batch) {
	var charged money.Micros
	added := skipped
	now, settled := tx.now(), true
	for _, item := range items {
		tx.Exec("INSERT INTO item VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", batchNo, turnNo, item.RunID, now,
			item.ID, item.Key, string(item.StopReason), orNull(string(item.Error)), orNull(item.Detail), int64(item.Rounds), int64(item.Cost-item.Counted),
			item.DurationMs, orNull(item.OneOff), orNull(item.Output), col(&item.Messages), orNull(string(item.Verdict)))
		if item.Deferred {
			tx.Exec("UPDATE deferredCall SET counted = 1 WHERE key = ? AND reply IS NOT NULL", item.Key)
		}
		for _, charge := range item.Charges {
			tx.insertCharge(Run{ID: item.RunID, TurnNo: turnNo}, now, charge)
			charged, settled = charged+charge.Cost, settled && !charge.Estimated
		}
		added.grade(item)
		if added.Cost += item.Cost - item.Counted; item.Output != "" {
			added.Answered++
		} else if item.StopReason != event.Cancelled {
			added.Failed++
		}
	}
	tx.Exec("UPDATE turn SET treeMicros = treeMicros + ?, settled = settled AND ? WHERE turnNo = ?", charged, settled, turnNo)
	tx.Exec(`UPDATE batch SET lastAt = ?, answered = answered + ?, skipped = skipped + ?, failed = failed + ?, costMicros = costMicros + ?,
		passed = passed + ?, missed = missed + ? WHERE batchNo = ?`,
		now, added.Answered, added.Skipped, added.Failed, added.Cost, added.Passed, added.Missed, batchNo)
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

const (
	itemColumns = "itemNo, id, key, runId, stopReason, error, detail, rounds, costMicros, durationMs, oneOff, output, verdict"
	selectItem  = "SELECT " + itemColumns + " FROM item "
)

func (i *Item) columns() []any {
	return []any{&i.itemNo, &i.ID, &i.Key, &i.RunID, &i.StopReason, col(&i.Error), col(&i.Detail), &i.Rounds, &i.Cost, &i.DurationMs, col(&i.OneOff), col(&i.Output), col(&i.Verdict)}
}

// FailedItems returns the first failures of a batch, at most limit of them.
func (tx Tx) FailedItems(batchNo int64, limit int) (items []Item) {
	for row := range tx.Rows(selectItem+"WHERE batchNo = ? AND output IS NULL AND stopReason != ? ORDER BY itemNo LIMIT ?", batchNo, string(event.Cancelled), limit) {
		var item Item
		row.Scan(item.columns()...)
		items = append(items, item)
	}
	return items
}

// ItemOneOffs names the one-offs that have run items.
func (tx Tx) ItemOneOffs() (names []string) {
	for row := range tx.Rows("SELECT oneOff FROM item WHERE oneOff IS NOT NULL") {
		var name string
		row.Scan(&name)
		names = append(names, name)
	}
	return names
}

// TypicalCall is the mean length of a model's latest replies in tokens, and the time that they took.
func (tx Tx) TypicalCall(model string) (tokens int64, took time.Duration) {
	var ms int64
	tx.Row(`SELECT sum(outputTokens + thinkingTokens) / count(*), sum(elapsedMs) / count(*)
		FROM (SELECT * FROM charge WHERE model = ? AND NOT estimated ORDER BY chargeNo DESC LIMIT 1000)`, model).Scan(col(&tokens), col(&ms))
	return tokens, time.Duration(ms) * time.Millisecond
}
