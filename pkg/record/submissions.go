package record

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol"
)

// Submission is a batch of requests at a provider whose final cost is not in the ledger yet.
type Submission struct {
	protocol.Submission
	Model string
	// MissedAt is when the provider first said that it has no such batch.
	MissedAt time.Time
	// Collected says that its replies are on record, and that Cost is their sum.
	Collected bool
}

// DeferredCall is one call of an item in a Submission. It has no Reply until that is collected.
type DeferredCall struct {
	Key      string
	Reserved money.Micros
	Short    bool
	Reply    *protocol.DeferredReply
	// Counted says that a recorded attempt already includes its cost.
	Counted bool
}

// DeferredRunID is the run of an item's deferred calls, whichever turn collects them.
func DeferredRunID(key string) string { return "deferred-" + key }

// Submissions lists the submissions, oldest first.
func (tx Tx) Submissions() (all []Submission) {
	for row := range tx.Rows("SELECT name, model, id, requests, sentAt, missedAt, costMicros, costMicros IS NOT NULL FROM submission ORDER BY rowid") {
		var s Submission
		row.Scan(&s.Name, &s.Model, col(&s.ID), &s.Requests, col(&s.SentAt), col(&s.MissedAt), col(&s.Cost), &s.Collected)
		all = append(all, s)
	}
	return all
}

// PutSubmission adds or updates a submission, and adds calls to it.
func (tx Tx) PutSubmission(s Submission, calls ...DeferredCall) {
	var cost any
	if s.Collected {
		cost = int64(s.Cost)
	}
	tx.Exec("INSERT OR REPLACE INTO submission VALUES (?, ?, ?, ?, ?, ?, ?)", s.Name, s.Model, col(&s.ID), s.Requests, col(&s.SentAt), col(&s.MissedAt), cost)
	for _, call := range calls {
		tx.Exec("INSERT INTO deferredCall VALUES (NULL, ?, ?, ?, ?, NULL, 0)", s.Name, call.Key, int64(call.Reserved), call.Short)
	}
}

// DropSubmission deletes a submission, with those of its calls that have no reply.
func (tx Tx) DropSubmission(name string) {
	tx.Exec("DELETE FROM deferredCall WHERE submission = ? AND reply IS NULL", name)
	tx.Exec("DELETE FROM submission WHERE name = ?", name)
}

// AddDeferredReply records a reply and its charges. It ignores one that no call waits for.
// A reply that does not state its usage is charged all that was reserved for it.
func (tx Tx) AddDeferredReply(turnNo int64, name string, reply protocol.DeferredReply) {
	var callNo int64
	var reserved, cost money.Micros
	if !tx.Row("SELECT callNo, reservedMicros FROM deferredCall WHERE key = ? AND submission = ? AND reply IS NULL", reply.Key, name).Scan(&callNo, &reserved) {
		return
	}
	for i := range reply.Charges {
		charge := &reply.Charges[i]
		if charge.Estimated {
			charge.Cost = reserved
		}
		cost += charge.Cost
		tx.insertCharge(Run{ID: DeferredRunID(reply.Key), TurnNo: turnNo}, tx.now(), *charge)
	}
	tx.Exec("UPDATE turn SET treeMicros = treeMicros + ? WHERE turnNo = ?", int64(cost), turnNo)
	tx.Exec("UPDATE deferredCall SET reply = ? WHERE callNo = ?", col(&reply), callNo)
}

// SubmissionCost sums the charges of a submission's replies.
func (tx Tx) SubmissionCost(name string) (cost money.Micros) {
	tx.Row("SELECT sum(value ->> 'cost') FROM deferredCall, json_each(reply, '$.charges') WHERE submission = ?", name).Scan(col(&cost))
	return cost
}

// AwaitedKeys lists the items of a submission that have no reply.
func (tx Tx) AwaitedKeys(name string) (keys []string) {
	for row := range tx.Rows("SELECT key FROM deferredCall WHERE submission = ? AND reply IS NULL", name) {
		var key string
		row.Scan(&key)
		keys = append(keys, key)
	}
	return keys
}

// DeferredCalls lists an item's deferred calls, oldest first.
func (tx Tx) DeferredCalls(key string) (calls []DeferredCall) {
	for row := range tx.Rows("SELECT short, reply, counted FROM deferredCall WHERE key = ? ORDER BY callNo", key) {
		var call DeferredCall
		row.Scan(&call.Short, col(&call.Reply), &call.Counted)
		calls = append(calls, call)
	}
	return calls
}

// QueueLimit is how many requests to a model may be at its provider at once. It is zero if no limit has been met.
func (tx Tx) QueueLimit(model string) (requests int) {
	tx.Row("SELECT requests FROM queueLimit WHERE model = ?", model).Scan(&requests)
	return requests
}

// SetQueueLimit records a model's limit, which lasts until ForgetDeferredCalls.
func (tx Tx) SetQueueLimit(model string, requests int) {
	tx.Exec("INSERT OR REPLACE INTO queueLimit VALUES (?, ?)", model, requests)
}

// Queued counts the requests to a model that are now at its provider.
func (tx Tx) Queued(model string) (requests int) {
	tx.Row("SELECT coalesce(sum(requests), 0) FROM submission WHERE model = ?", model).Scan(&requests)
	return requests
}

// HasDeferredCalls reports whether any item has deferred calls.
func (tx Tx) HasDeferredCalls() (has bool) {
	tx.Row("SELECT EXISTS (SELECT 1 FROM deferredCall) OR EXISTS (SELECT 1 FROM submission)").Scan(&has)
	return has
}

// ForgetDeferredCalls drops the calls of the items that have an answer, or that failed in this turn. The next run starts the
// failed items again. It also drops any call that failed at no cost, even if the turn did not reach its item.
func (tx Tx) ForgetDeferredCalls(turnNo int64) {
	tx.Exec("DELETE FROM queueLimit")
	tx.Exec(`DELETE FROM deferredCall WHERE reply -> 'charges' IS NULL
		OR key IN (SELECT key FROM item WHERE output IS NOT NULL OR turnNo = ? AND stopReason != 'cancelled')`, turnNo)
}
