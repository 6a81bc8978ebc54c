package record

import "github.com/spore/spore/pkg/snapshot"

// ChangeState is how a turn's changes stand.
type ChangeState string

// The states.
const (
	Pending  ChangeState = "pending"
	Accepted ChangeState = "accepted"
	Undone   ChangeState = "undone"
)

// AddChange records what a call did to a path. Call zero is none.
func (tx Tx) AddChange(run Run, callNo int, c snapshot.Change, state ChangeState) {
	tx.Exec("INSERT INTO change (turnNo, runId, callNo, at, dir, path, kind, old, new, doubt, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		run.TurnNo, run.ID, col(&callNo), tx.now(), c.Dir, c.Path, c.Kind, col(&c.Before), col(&c.After), col(&c.Doubt), state)
}

// Changes returns, in order, those of some turns. A callNo other than zero picks one call's.
func (tx Tx) Changes(turns []int64, callNo int) (changes []snapshot.Change) {
	for _, turnNo := range turns {
		for row := range tx.Rows("SELECT dir, path, kind, old, new, doubt FROM change WHERE turnNo = ? AND (?2 = 0 OR callNo = ?2) ORDER BY changeNo", turnNo, callNo) {
			var c snapshot.Change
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

// ChangedTurns lists such turns, oldest first.
func (tx Tx) ChangedTurns() []ChangedTurn {
	return tx.changedTurns("SELECT turnNo, state, max(settledNo) FROM change GROUP BY turnNo ORDER BY turnNo")
}

// Untold lists the turns that were undone or redone since Tell.
func (tx Tx) Untold() []ChangedTurn {
	return tx.changedTurns("SELECT turnNo, state, max(settledNo) FROM change WHERE told = 0 GROUP BY turnNo ORDER BY turnNo")
}

// Tell notes that the agent has heard what became of the changes.
func (tx Tx) Tell() { tx.Exec("UPDATE change SET told = 1 WHERE told = 0") }

func (tx Tx) changedTurns(query string) (turns []ChangedTurn) {
	for row := range tx.Rows(query) {
		var turn ChangedTurn
		row.Scan(&turn.TurnNo, &turn.State, &turn.SettledNo)
		turns = append(turns, turn)
	}
	return turns
}

// SettleChanges sets the state of a turn's changes.
func (tx Tx) SettleChanges(turnNo int64, state ChangeState) {
	tx.Exec(`UPDATE change SET told = iif((state = 'undone') = (?1 = 'undone'), told, NOT told), state = ?1,
		settledNo = (SELECT max(settledNo) + 1 FROM change) WHERE turnNo = ?2`, state, turnNo)
}

// PruneChanges deletes the changes of the turns up to turnNo, unless they are pending. If there were any,
// it returns the sums that are still needed.
func (tx Tx) PruneChanges(turnNo int64) (needed map[string]bool) {
	if tx.Exec("DELETE FROM change WHERE turnNo <= ? AND state != 'pending'", turnNo).Rows == 0 {
		return nil
	}
	needed = map[string]bool{}
	for row := range tx.Rows("SELECT old ->> 'sum' FROM change UNION SELECT new ->> 'sum' FROM change") {
		var sum string
		row.Scan(col(&sum))
		needed[sum] = true
	}
	return needed
}
