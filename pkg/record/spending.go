package record

import (
	"iter"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
)

// Spending is one request to a provider with the turn that made it, or a turn that made none.
type Spending struct {
	TurnID     string
	Origin     Origin
	Source     string
	StopReason event.StopReason
	At         time.Time
	// Called is false for a turn with no request, whose Charge has only the turn's model.
	Called bool
	// Precursor is set if a cell made the request.
	Precursor string
	protocol.Charge
}

// Spendings ranges, turn by turn, over what was spent from since and before until.
func (tx Tx) Spendings(since, until time.Time) iter.Seq[Spending] {
	const query = `SELECT turnId, origin, source, stopReason, ifnull(at, startedAt), chargeNo NOTNULL, ifnull(charge.model, turn.model),
		inputTokens, outputTokens, thinkingTokens, cacheWriteTokens, cacheReadTokens, costMicros, estimated, unpriced,
		(SELECT precursor FROM cell WHERE cell.runId = charge.runId)
		FROM turn LEFT JOIN charge ON charge.turnNo = turn.turnNo AND at >= ?1 AND at < ?2
		WHERE chargeNo NOTNULL OR startedAt >= ?1 AND startedAt < ?2 ORDER BY turn.turnNo`
	return func(yield func(Spending) bool) {
		for row := range tx.Rows(query, col(&since), col(&until)) {
			var s Spending
			tokens := &s.Usage
			if !row.Scan(&s.TurnID, col(&s.Origin), col(&s.Source), col(&s.StopReason), col(&s.At), &s.Called, col(&s.Model),
				col(&tokens.Input), col(&tokens.Output), col(&tokens.Thinking), col(&tokens.CacheWrite), col(&tokens.CacheRead),
				col(&s.Cost), col(&s.Estimated), col(&s.Unpriced), col(&s.Precursor)) || !yield(s) {
				return
			}
		}
	}
}
