package record

import "strconv"

// FindTurn returns the turn with this number or id, or the latest for "last", or else the zero Turn.
func (tx Tx) FindTurn(which string) Turn {
	if which == "last" {
		return tx.LastTurn()
	}
	turnNo, err := strconv.ParseInt(which, 10, 64)
	if err != nil {
		turnNo = 0
		tx.Row("SELECT turnNo FROM turn WHERE turnId = ? ORDER BY turnNo DESC", which).Scan(&turnNo)
	}
	return tx.Turn(turnNo)
}

// SeqBeforeLast returns the sequence number after which exactly count matching events remain. An event matches if its number is
// at most upTo and it has one of the names, or names is empty. The result is zero if fewer match.
func (tx Tx) SeqBeforeLast(count int, upTo int64, names []string) (seq int64) {
	if count == 0 {
		return upTo
	}
	tx.Row("SELECT seq - 1 FROM event WHERE seq <= ?1 AND (?2 ISNULL OR event IN (SELECT value FROM json_each(?2))) ORDER BY seq DESC LIMIT 1 OFFSET ?3",
		upTo, col(&names), count-1).Scan(&seq)
	return seq
}
