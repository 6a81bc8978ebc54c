package record

// Spoken is the text of a message in the spore's own conversation, with any question that it asks through a tool call.
type Spoken struct {
	EntryNo         int64
	Role, Day, Text string
	// Answers is set on a user's message. It is the question that the model had just asked.
	Answers string
}

// LeftContext returns the first few messages after an entry that are no longer in the context. It leaves out tool results.
func (tx Tx) LeftContext(after int64, limit int) (said []Spoken) {
	first := tx.Context(0).First
	if first <= after+1 {
		return nil
	}
	const question = `(SELECT group_concat(iif(json_valid(value ->> 'args'), value ->> 'args' ->> 'question', NULL), char(10))
		FROM json_each(message, '$.calls') WHERE value ->> 'name' = 'ask')`
	const query = `SELECT entryNo, role, substr(at, 1, 10), concat_ws(char(10), nullif(message ->> 'text', ''), ` + question + `) AS text,
		iif(role = 'user', (SELECT ` + question + ` FROM entry
			WHERE thread = 0 AND entryNo < e.entryNo AND kind = 'message' AND role = 'assistant' ORDER BY entryNo DESC LIMIT 1), NULL)
		FROM entry AS e WHERE thread = 0 AND entryNo > ? AND entryNo < ? AND kind = 'message' AND role != 'tool' AND text != '' ORDER BY entryNo LIMIT ?`
	for row := range tx.Rows(query, after, first, limit) {
		var s Spoken
		row.Scan(&s.EntryNo, &s.Role, &s.Day, &s.Text, col(&s.Answers))
		said = append(said, s)
	}
	return said
}

// NotesInContext joins those of spore's notes that the model still sees and that begin with a prefix.
func (tx Tx) NotesInContext(prefix string) (notes string) {
	const query = `SELECT group_concat(message ->> 'text' || char(10), '') FROM entry
		WHERE thread = 0 AND entryNo >= ? AND kind = 'note' AND instr(message ->> 'text', ?) = 1`
	tx.Row(query, tx.Context(0).First, prefix).Scan(col(&notes))
	return notes
}
