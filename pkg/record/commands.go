package record

import "time"

// BeginCommand records a command that runs outside any turn, and returns its row.
func (tx Tx) BeginCommand(runID, kind, name string, argv []string) int64 {
	return tx.Exec("INSERT INTO command (runId, kind, name, startedAt, argv) VALUES (?, ?, ?, ?, ?)", runID, kind, name, tx.now(), tx.encode(argv)).ID
}

// EndCommand records its exit status, if it had one, and the limit or the failure that ended it.
func (tx Tx) EndCommand(row int64, took time.Duration, exit *int, cause string) {
	tx.Exec("UPDATE command SET durationMs = ?, exit = ?, error = ? WHERE commandNo = ?", took.Milliseconds(), exit, col(&cause), row)
}

// CountCommands counts those of a kind that have started since an instant.
func (tx Tx) CountCommands(kind string, since time.Time) (count int) {
	tx.Row("SELECT count(*) FROM command WHERE kind = ? AND startedAt >= ?", kind, col(&since)).Scan(&count)
	return count
}
