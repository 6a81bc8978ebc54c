package record

import (
	"iter"
	"slices"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/change"
)

// ChangeState is the state of a turn's changes, such as pending or undone.
type ChangeState string

// The states.
const (
	Pending  ChangeState = "pending"
	Accepted ChangeState = "accepted"
	Undone   ChangeState = "undone"
)

// AddChange records what a call did to a path. A callNo of zero means that no call made the change.
func (tx Tx) AddChange(run Run, callNo int, c change.Change, state ChangeState) {
	tx.Exec("INSERT INTO change (turnNo, runId, callNo, at, dir, path, kind, old, new, doubt, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		run.TurnNo, run.ID, col(&callNo), tx.now(), c.Dir, c.Path, c.Kind, col(&c.Before), col(&c.After), col(&c.Doubt), state)
}

// Changes returns the changes of some turns, in order. A callNo other than zero picks those of one call.
func (tx Tx) Changes(turns []int64, callNo int) (changes []change.Change) {
	for _, turnNo := range turns {
		for row := range tx.Rows("SELECT dir, path, kind, old, new, doubt FROM change WHERE turnNo = ? AND (?2 = 0 OR callNo = ?2) ORDER BY changeNo", turnNo, callNo) {
			var c change.Change
			row.Scan(&c.Dir, &c.Path, &c.Kind, col(&c.Before), col(&c.After), col(&c.Doubt))
			changes = append(changes, c)
		}
	}
	return changes
}

// ChangedTurn is a turn that has changes on record.
type ChangedTurn struct {
	TurnNo int64
	State  ChangeState
	// SettledNo is highest for the turn whose state was set last.
	SettledNo int64
}

// ChangedTurns ranges over the turns up to turnNo that have changes, newest first.
func (tx Tx) ChangedTurns(turnNo int64) iter.Seq[ChangedTurn] {
	return tx.changedTurns("SELECT turnNo, state, max(settledNo) FROM change WHERE turnNo <= ? GROUP BY turnNo ORDER BY turnNo DESC", turnNo)
}

// Untold lists the turns that were undone or redone since the last Tell.
func (tx Tx) Untold() []ChangedTurn {
	return slices.Collect(tx.changedTurns("SELECT turnNo, state, max(settledNo) FROM change WHERE told = 0 GROUP BY turnNo ORDER BY turnNo"))
}

// Tell records that the agent has been told of every undo and redo so far.
func (tx Tx) Tell() { tx.Exec("UPDATE change SET told = 1 WHERE told = 0") }

func (tx Tx) changedTurns(query string, args ...any) iter.Seq[ChangedTurn] {
	return func(yield func(ChangedTurn) bool) {
		for row := range tx.Rows(query, args...) {
			var turn ChangedTurn
			if !row.Scan(&turn.TurnNo, &turn.State, &turn.SettledNo) || !yield(turn) {
				return
			}
		}
	}
}

// SettleChanges sets the state of some turns' changes, in that order.
func (tx Tx) SettleChanges(turns []int64, state ChangeState) {
	var settledNo int64
	tx.Row("SELECT max(settledNo) FROM change").Scan(col(&settledNo))
	for _, turnNo := range turns {
		settledNo++
		tx.Exec(`UPDATE change SET told = iif((state = 'undone') = (?1 = 'undone'), told, NOT told), state = ?1,
			settledNo = ?2 WHERE turnNo = ?3`, state, settledNo, turnNo)
	}
}

// PruneChanges releases the saved copies of the turns up to turnNo, and leaves their rows. It spares the same turns as
// ExpireContent. If it released any copy, it returns the names of those that are still needed.
func (tx Tx) PruneChanges(turnNo int64) (needed map[string]bool) {
	turns, _ := tx.keptTurns()
	expired := map[string]bool{}
	for _, turn := range turns {
		if turn.turnNo <= turnNo {
			tx.expire(turn.turnNo, false, expired)
		}
	}
	if len(expired) == 0 {
		return nil
	}
	return tx.NeededContent()
}

// ChangedAt is when a turn last changed a path, in a form that sorts by time.
func (tx Tx) ChangedAt(turnNo int64) (at string) {
	tx.Row("SELECT max(at) FROM change WHERE turnNo = ?", turnNo).Scan(col(&at))
	return at
}

// SettledAt is when a turn's changes were last undone, redone, accepted or rejected, in the same form as ChangedAt.
func (tx Tx) SettledAt(turnNo int64) (at string) {
	tx.Row("SELECT max(at) FROM event WHERE event = ? AND ? IN (SELECT value FROM json_each(payload, '$.turns'))",
		event.Settled{}.EventName(), turnNo).Scan(col(&at))
	return at
}

// AddFound records what a call did to a project, with its events.
func (tx Tx) AddFound(run Run, found change.Found, state ChangeState) {
	for _, refused := range found.Refused {
		if refused.To != "" {
			tx.Emit(run, event.Quarantine{Dir: refused.Dir, Path: refused.Path, To: refused.To, CallID: found.CallID})
		} else {
			tx.Emit(run, event.Refusal{What: refused.Path + " was not changed", Why: refused.Why})
		}
	}
	if found.TakenBack {
		tx.Emit(run, event.Refusal{What: "a command's changes were undone", Why: "git would have been left half done"})
	} else if found.HalfDone {
		tx.Emit(run, event.Refusal{What: "git may be left half done", Why: "not all of a refused command's changes could be undone; see git status"})
	}
	for _, c := range found.Changes {
		tx.AddChange(run, found.CallNo, c, state)
	}
	for _, c := range found.Shown {
		tx.Emit(run, event.Change{
			Dir: c.Dir, Path: c.Path, Kind: string(c.Kind), CallID: found.CallID, CallNo: found.CallNo, Doubt: string(c.Doubt), Remark: c.Remark(),
		})
	}
}

// PendingDirs lists the trees that have pending changes.
func (tx Tx) PendingDirs() (dirs []string) {
	for row := range tx.Rows("SELECT DISTINCT dir FROM change WHERE turnNo IN (SELECT turnNo FROM change WHERE state = 'pending')") {
		var dir string
		row.Scan(&dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
