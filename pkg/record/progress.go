package record

import (
	"iter"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
)

// EndedTurn is what a metrics counter needs to know about a turn.
type EndedTurn struct {
	TurnNo     int64
	Origin     Origin
	StopReason event.StopReason
	Took       time.Duration
}

// TurnsAfter ranges over the turns that have ended, from the one after turnNo.
func (tx Tx) TurnsAfter(turnNo int64) iter.Seq[EndedTurn] {
	return func(yield func(EndedTurn) bool) {
		for row := range tx.Rows("SELECT turnNo, origin, stopReason, startedAt, endedAt FROM turn WHERE turnNo > ? AND stopReason IS NOT NULL ORDER BY turnNo", turnNo) {
			var turn EndedTurn
			var started, ended time.Time
			scanned := row.Scan(&turn.TurnNo, col(&turn.Origin), &turn.StopReason, col(&started), col(&ended))
			if turn.Took = max(ended.Sub(started), 0); !scanned || !yield(turn) {
				return
			}
		}
	}
}

// ChargedCall is what a metrics counter needs to know about a request to a provider.
type ChargedCall struct {
	ChargeNo int64
	Model    string
	Usage    message.Usage
	Cost     money.Micros
	TookMs   int64
}

// ChargesAfter ranges over the requests from the one after chargeNo.
func (tx Tx) ChargesAfter(chargeNo int64) iter.Seq[ChargedCall] {
	const query = `SELECT chargeNo, model, inputTokens, outputTokens, thinkingTokens, cacheWriteTokens, cacheReadTokens, costMicros, elapsedMs
		FROM charge WHERE chargeNo > ? ORDER BY chargeNo`
	return func(yield func(ChargedCall) bool) {
		for row := range tx.Rows(query, chargeNo) {
			var c ChargedCall
			u := &c.Usage
			if !row.Scan(&c.ChargeNo, &c.Model, &u.Input, &u.Output, &u.Thinking, &u.CacheWrite, &u.CacheRead, &c.Cost, &c.TookMs) || !yield(c) {
				return
			}
		}
	}
}

// TurnID is empty if there is no such turn.
func (tx Tx) TurnID(turnNo int64) (id string) {
	tx.Row("SELECT turnId FROM turn WHERE turnNo = ?", turnNo).Scan(&id)
	return id
}
