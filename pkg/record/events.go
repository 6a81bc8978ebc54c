package record

import (
	"bytes"
	"encoding/json"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/sqlite"
)

// Emit records an event, and returns its sequence number.
func (tx Tx) Emit(run Run, payload event.Payload) int64 {
	return tx.Exec("INSERT INTO event (at, runId, turnId, event, payload) VALUES (?, ?, ?, ?, ?)",
		tx.now(), run.ID, run.TurnID, payload.EventName(), tx.encode(payload)).ID
}

// EmitOnce is Emit, except that it does nothing if the record already has the same event.
func (tx Tx) EmitOnce(run Run, payload event.Payload) {
	var seq int64
	if !tx.Row("SELECT seq FROM event WHERE event = ? AND payload = ? LIMIT 1", payload.EventName(), tx.encode(payload)).Scan(&seq) {
		tx.Emit(run, payload)
	}
}

// ForgetOutput removes the text from an event.ToolOutput. The event stays, so that readers see no gap.
func (tx Tx) ForgetOutput(seq int64) {
	tx.Exec("UPDATE event SET payload = json_remove(payload, '$.text', '$.skipped') WHERE seq = ?", seq)
}

// encode leaves <, > and & as they are, so that LIKE finds them.
func (tx Tx) encode(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	tx.Fail(encoder.Encode(value))
	return string(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
}

// LastSeq is the number of the latest event, or zero.
func (tx Tx) LastSeq() (seq int64) {
	tx.Row("SELECT max(seq) FROM event").Scan(col(&seq))
	return seq
}

// Events returns, in order, at most limit events with a number greater than after.
func (tx Tx) Events(after int64, limit int) (events []event.Event) {
	for row := range tx.Rows("SELECT seq, at, runId, turnId, event, payload FROM event WHERE seq > ? ORDER BY seq LIMIT ?", after, limit) {
		events = append(events, scanEvent(row))
	}
	return events
}

func scanEvent(row sqlite.Row) event.Event {
	e := event.Event{V: event.Version}
	row.Scan(&e.Seq, col(&e.At), &e.RunID, &e.TurnID, &e.Name, (*[]byte)(&e.Payload))
	return e
}
