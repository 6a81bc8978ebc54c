package record

import (
	"github.com/spore/spore/pkg/protocol/change"
)

// keptTurn is the size of a turn's saved copies, in total and in build folders.
type keptTurn struct{ turnNo, bytes, buildBytes int64 }

// ExpireContent releases saved copies until the rest fit in budget bytes. Copies from build folders go first, and then those of
// the oldest turns. It spares pending turns, and the last turn that changed something. It returns the names to delete.
func (tx Tx) ExpireContent(budget int64) (names []string) {
	turns, total := tx.keptTurns()
	if total <= budget {
		return nil
	}
	expired := map[string]bool{}
	for _, buildOnly := range []bool{true, false} {
		for _, turn := range turns {
			freed := turn.bytes - turn.buildBytes
			if buildOnly {
				freed = turn.buildBytes
			}
			if total > budget && freed > 0 {
				tx.expire(turn.turnNo, buildOnly, expired)
				total -= freed
			}
		}
	}
	if len(expired) == 0 {
		return nil
	}
	needed := tx.NeededContent()
	for name := range expired {
		if !needed[name] {
			names = append(names, name)
		}
	}
	return names
}

// keptTurns lists, oldest first, the turns whose content may expire. The total is that of all turns.
func (tx Tx) keptTurns() (turns []keptTurn, total int64) {
	var uncounted []int64
	for row := range tx.Rows(`WITH RECURSIVE changed (turnNo) AS (SELECT min(turnNo) FROM change UNION ALL
		SELECT (SELECT min(turnNo) FROM change WHERE turnNo > changed.turnNo) FROM changed WHERE turnNo IS NOT NULL)
		SELECT turnNo FROM changed WHERE turnNo IS NOT NULL AND turnNo NOT IN (SELECT turnNo FROM kept)`) {
		var turnNo int64
		row.Scan(&turnNo)
		uncounted = append(uncounted, turnNo)
	}
	for _, turnNo := range uncounted {
		tx.countKept(turnNo)
	}
	for row := range tx.Rows(`SELECT turnNo, bytes, buildBytes, turnNo = (SELECT max(turnNo) FROM kept) OR
		(SELECT state FROM change WHERE turnNo = kept.turnNo LIMIT 1) = 'pending' FROM kept WHERE bytes > 0 ORDER BY turnNo`) {
		var turn keptTurn
		var spared bool
		row.Scan(&turn.turnNo, &turn.bytes, &turn.buildBytes, &spared)
		if total += turn.bytes; !spared {
			turns = append(turns, turn)
		}
	}
	return turns, total
}

func (tx Tx) countKept(turnNo int64) {
	const block = 4096 // a small file takes that much of the disk
	var bytes, buildBytes int64
	counted := map[string]bool{"": true}
	for _, c := range tx.Changes([]int64{turnNo}, 0) {
		for _, state := range []change.State{c.Before, c.After} {
			if counted[state.Name()] {
				continue
			}
			size := (state.Size/block + 1) * block
			if counted[state.Name()], bytes = true, bytes+size; change.BuildFolder(c.Path) != "" {
				buildBytes += size
			}
		}
	}
	tx.Exec("INSERT INTO kept VALUES (?, ?, ?)", turnNo, bytes, buildBytes)
}

// expire marks a turn's content as gone, and adds its names to a set.
func (tx Tx) expire(turnNo int64, buildOnly bool, names map[string]bool) {
	rows := map[int64]change.Change{}
	for row := range tx.Rows("SELECT changeNo, path, old, new FROM change WHERE turnNo = ?", turnNo) {
		var no int64
		var c change.Change
		row.Scan(&no, &c.Path, col(&c.Before), col(&c.After))
		if c.Before.Name()+c.After.Name() != "" && (!buildOnly || change.BuildFolder(c.Path) != "") {
			rows[no] = c
		}
	}
	for no, c := range rows {
		for _, state := range []*change.State{&c.Before, &c.After} {
			if state.Name() != "" {
				names[state.Name()] = true
				state.Expired, state.Blob = true, ""
			}
		}
		tx.Exec("UPDATE change SET old = ?, new = ? WHERE changeNo = ?", col(&c.Before), col(&c.After), no)
	}
}

// NeededContent is the names of all the content that the record refers to.
func (tx Tx) NeededContent() map[string]bool {
	needed := map[string]bool{}
	for row := range tx.Rows(`SELECT coalesce(old ->> 'blob', old ->> 'sum') FROM change WHERE old ->> 'expired' IS NULL
		UNION SELECT coalesce(new ->> 'blob', new ->> 'sum') FROM change WHERE new ->> 'expired' IS NULL`) {
		var name string
		row.Scan(col(&name))
		needed[name] = true
	}
	return needed
}
