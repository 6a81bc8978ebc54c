package record

import (
	"iter"
	"sort"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/proposal"
)

// CellLine is a line with the number of its sub-agent, which is 0 for the spore's own conversation.
type CellLine struct {
	CellNo int64
	TurnLine
}

// EntryAfter is the number that follows the last entry of a turn.
func (tx Tx) EntryAfter(turnNo int64) int64 {
	// Entries have no gaps and are in the order of their turns, so this needs no index.
	return 1 + int64(sort.Search(int(tx.LastEntry()), func(i int) bool { return tx.TurnOfEntry(int64(i)+1) > turnNo }))
}

// EveryRun is a cellNo that selects a turn's own agent together with its sub-agents.
const EveryRun = -1

// LinesBetween ranges, oldest first, over the lines of one sub-agent, of the turn's own agent (cellNo zero), or of EveryRun. It
// includes the entry from, and stops at before.
func (tx Tx) LinesBetween(cellNo, from, before int64) iter.Seq[CellLine] {
	which := "thread = ?"
	if cellNo == EveryRun {
		which = "+thread > ?" // the plus stops SQLite from using the index, with which it would read every turn
	}
	return func(yield func(CellLine) bool) {
		for row := range tx.Rows("SELECT turnNo, entryNo, at, round, kind, message, thread FROM entry WHERE "+which+" AND entryNo >= ? AND entryNo < ? ORDER BY entryNo", cellNo, from, before) {
			var line CellLine
			if !row.Scan(append(line.columns(), &line.CellNo)...) || !yield(CellLine{line.CellNo, line.withoutData()}) {
				return
			}
		}
	}
}

// RoundStart is where a round of a turn's own run begins in the transcript.
type RoundStart struct {
	Round   int
	EntryNo int64
	At      time.Time
	// Entries counts the round's lines.
	Entries int
}

// RoundStarts lists the rounds of the turn's own agent, from the entry from up to, but not including, before.
func (tx Tx) RoundStarts(from, before int64) (starts []RoundStart) {
	for row := range tx.Rows("SELECT round, min(entryNo), at, count(*) FROM entry WHERE thread = 0 AND entryNo >= ? AND entryNo < ? GROUP BY round ORDER BY 2", from, before) {
		var start RoundStart
		row.Scan(&start.Round, &start.EntryNo, col(&start.At), &start.Entries)
		starts = append(starts, start)
	}
	return starts
}

// SeqOfRound is the number of the event that opens a round of a turn's own run, or zero. It looks back from another event.
func (tx Tx) SeqOfRound(turn Turn, round int, before int64) (seq int64) {
	tx.Row("SELECT seq FROM event WHERE seq >= ? AND seq < ? AND event = 'round' AND runId = ? AND payload ->> 'index' = ? ORDER BY seq DESC LIMIT 1",
		turn.FirstSeq, before, turn.TurnID, round).Scan(&seq)
	return seq
}

// Milestones returns a run's events from the number from up to, but not including, before. It leaves out streamed text and
// heartbeats. An empty runID means every run.
func (tx Tx) Milestones(runID string, from, before int64) (events []event.Event) {
	for row := range tx.Rows(`SELECT seq, at, runId, turnId, event, payload FROM event
		WHERE seq >= ? AND seq < ? AND ? IN ('', runId) AND event NOT IN ('stream', 'tool_output', 'heartbeat') ORDER BY seq`, from, before, runID) {
		events = append(events, scanEvent(row))
	}
	return events
}

// HasEvents is false for a turn whose events are pruned.
func (tx Tx) HasEvents(turn Turn) bool {
	var seq int64
	return tx.Row("SELECT seq FROM event WHERE seq = ?", turn.FirstSeq).Scan(&seq)
}

// LastHeard is the time of the last event of any kind that an ended turn recorded before the commit that ended it.
func (tx Tx) LastHeard(turn Turn) (at time.Time) {
	tx.Row("SELECT at FROM event WHERE seq >= ?1 AND seq <= ?2 AND (at <> ?3 OR seq = ?1) ORDER BY seq DESC LIMIT 1",
		turn.FirstSeq, turn.LastSeq, col(&turn.EndedAt)).Scan(col(&at))
	return at
}

// Asked returns the first limit characters of the message that opened a turn.
func (tx Tx) Asked(turn Turn, limit int) (start string) {
	tx.Row("SELECT substr(text, 1, ?) FROM message WHERE inboxNo = ?", limit, turn.InboxFrom+1).Scan(&start)
	return start
}

// DearestTurns returns at most limit turns, the most expensive first.
func (tx Tx) DearestTurns(limit int) (turns []Turn) {
	for row := range tx.Rows("SELECT turnNo FROM turn ORDER BY treeMicros - ("+sumUnpriced+"turn.turnNo) DESC, turnNo DESC LIMIT ?", limit) {
		var turnNo int64
		row.Scan(&turnNo)
		turns = append(turns, tx.Turn(turnNo))
	}
	return turns
}

const sumUnpriced = "SELECT ifnull(sum(costMicros), 0) FROM charge WHERE unpriced AND charge.turnNo = "

// Unpriced is the part of a turn's cost that only counted against limits, since its model has no known price.
func (tx Tx) Unpriced(turnNo int64) (cost money.Micros) {
	tx.Row(sumUnpriced+"?", turnNo).Scan(&cost)
	return cost
}

// ChangeStateOf is the state of a turn's changes. It is empty if there are none.
func (tx Tx) ChangeStateOf(turnNo int64) (state ChangeState) {
	tx.Row("SELECT state FROM change WHERE turnNo = ? LIMIT 1", turnNo).Scan(&state)
	return state
}

// LastChange returns the last change to a path by one call of a turn, or by any call if callNo is zero. stands is true if the
// change has not been undone.
func (tx Tx) LastChange(turnNo int64, callNo int, dir, path string) (c change.Change, stands bool) {
	tx.Row(`SELECT dir, path, kind, old, new, NOT ifnull(takenBack, state = 'undone') FROM change INDEXED BY change_path
		WHERE path = ? AND dir = ? AND turnNo = ? AND ? IN (0, callNo) ORDER BY changeNo DESC LIMIT 1`, path, dir, turnNo, callNo).
		Scan(&c.Dir, &c.Path, &c.Kind, col(&c.Before), col(&c.After), &stands)
	return c, stands
}

// ProposalsOfTurn returns the actions that a turn proposed, oldest first.
func (tx Tx) ProposalsOfTurn(turnNo int64) []proposal.Proposal {
	return tx.proposals(selectProposal+"WHERE turnNo = ? ORDER BY proposalNo", turnNo)
}
