package record

import (
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/workspace"
)

// Spending is the sum of a turn's similar requests in one quarter of an hour, or a turn that made none. Requests are similar if
// they have the same model and precursor, and their costs are known in the same way. In every time zone a day begins on a
// quarter hour, so no Spending belongs to two days.
type Spending struct {
	TurnID     string           `json:"turnId"`
	Origin     Origin           `json:"origin"`
	Source     string           `json:"source,omitempty"`
	StopReason event.StopReason `json:"stopReason,omitempty"`
	// At is when the first of the requests ended.
	At time.Time `json:"at"`
	// Called is false for a turn with no request, whose Charge has only the turn's model.
	Called bool `json:"called"`
	// MoreCalls counts the requests after the first.
	MoreCalls int64 `json:"moreCalls,omitempty"`
	// Precursor is set if sub-agents made the requests.
	Precursor string `json:"precursor,omitempty"`
	protocol.Charge
}

// Calls counts the requests.
func (s Spending) Calls() int64 {
	if !s.Called {
		return 0
	}
	return 1 + s.MoreCalls
}

// Spendings ranges, turn by turn, over what was spent from since and before until.
func (tx Tx) Spendings(since, until time.Time) iter.Seq[Spending] {
	return func(yield func(Spending) bool) {
		sums := tx.sumCharges(since, until)
		// A record may have years of turns, so those that came before both the period and its charges are not read.
		first := slices.Min(append(slices.Collect(maps.Keys(sums)), math.MaxInt64))
		for row := range tx.Rows(`SELECT turnNo, turnId, origin, source, stopReason, startedAt, model FROM turn
			WHERE turnNo >= ? OR startedAt >= ? ORDER BY turnNo`, first, col(&since)) {
			var turnNo int64
			var turn Spending
			if !row.Scan(&turnNo, &turn.TurnID, col(&turn.Origin), col(&turn.Source), col(&turn.StopReason), col(&turn.At), col(&turn.Model)) {
				return
			}
			if len(sums[turnNo]) == 0 && turn.within(since, until) && !yield(turn) {
				return
			}
			for _, s := range sums[turnNo] {
				if s.TurnID, s.Origin, s.Source, s.StopReason = turn.TurnID, turn.Origin, turn.Source, turn.StopReason; !yield(*s) {
					return
				}
			}
		}
	}
}

// sumCharges adds up similar requests, and lists the sums by the number of their turn. GROUP BY would sort in a temporary file,
// which a confined reader cannot make.
func (tx Tx) sumCharges(since, until time.Time) map[int64][]*Spending {
	const query = `SELECT turnNo, at, model, inputTokens, outputTokens, thinkingTokens, cacheWriteTokens, cacheReadTokens,
		costMicros, estimated, unpriced, (SELECT precursor FROM cell WHERE cell.runId = charge.runId) FROM charge WHERE at >= ? AND at < ?`
	type likeness struct {
		turnNo                    int64
		quarter                   time.Time
		model, precursor          string
		estimated, unpriced, free bool
	}
	sums, byTurn := map[likeness]*Spending{}, map[int64][]*Spending{}
	var turnNo int64
	for row := range tx.Rows(query, col(&since), col(&until)) {
		s := &Spending{Called: true}
		if tokens := &s.Usage; !row.Scan(&turnNo, col(&s.At), &s.Model, &tokens.Input, &tokens.Output, &tokens.Thinking, &tokens.CacheWrite, &tokens.CacheRead,
			&s.Cost, &s.Estimated, &s.Unpriced, col(&s.Precursor)) {
			break
		}
		like := likeness{turnNo, s.At.Truncate(15 * time.Minute), s.Model, s.Precursor, s.Estimated, s.Unpriced, s.Cost == 0}
		if sum := sums[like]; sum != nil {
			sum.MoreCalls, sum.Usage, sum.Cost = sum.MoreCalls+1, sum.Usage.Plus(s.Usage), sum.Cost+s.Cost
		} else {
			sums[like], byTurn[turnNo] = s, append(byTurn[turnNo], s)
		}
	}
	return byTurn
}

func (s Spending) within(since, until time.Time) bool {
	return !s.At.Before(since) && s.At.Before(until)
}

// The bounds of a period that holds everything.
var beginning, endOfTime = time.Unix(0, 0), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func between(all []Spending, since, until time.Time) []Spending {
	return slices.DeleteFunc(all, func(s Spending) bool { return !s.within(since, until) })
}

// readTurns visits each turn's spendings in a period. It opens the record only if the summary will not do.
func readTurns(ws workspace.Workspace, since, until time.Time, visit func([]Spending)) error {
	summary, err := Summarize(ws)
	if err != nil || !summary.Last.Open() && summary.Last.EndedAt.Before(since) {
		return err
	}
	var turn, brief []Spending
	gather := func(all iter.Seq[Spending]) {
		for s := range all {
			if len(turn) > 0 && turn[0].TurnID != s.TurnID {
				visit(turn)
				turn = nil
			}
			turn = append(turn, s)
		}
	}
	if json.Unmarshal(summary.Spent, &brief) == nil {
		gather(slices.Values(between(brief, since, until)))
	} else {
		rec, err := Open(ws)
		if err != nil {
			return err
		}
		defer rec.Close()
		if err := rec.Read(func(tx Tx) { gather(tx.Spendings(since, until)) }); err != nil {
			return err
		}
	}
	if len(turn) > 0 {
		visit(turn)
	}
	return nil
}

// briefSpending is all that a record has spent, as JSON, if it has few turns and the list is short. That covers one-offs,
// which come in thousands, and batches, whose requests come in millions.
func (tx Tx) briefSpending(ws workspace.Workspace, last Turn) (encoded json.RawMessage) {
	mostTurns, most := int64(1), 16
	if ws.IsBatch() { // each run is a turn, and may last for days
		mostTurns, most = 16, 400
	}
	if last.TurnNo == 0 || last.TurnNo > mostTurns || last.Open() {
		return nil
	}
	var all []Spending
	for s := range tx.Spendings(beginning, endOfTime) {
		if all = append(all, s); len(all) > most {
			return nil
		}
	}
	encoded, _ = json.Marshal(all)
	return encoded
}
