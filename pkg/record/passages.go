package record

import (
	"iter"
	"time"
)

// Passage is a text that a search looks through: that of an entry, of a batch's item, or of a call's output.
type Passage struct {
	TurnNo int64     `json:"turnNo"`
	At     time.Time `json:"at"`
	Role   string    `json:"role"`
	// EntryNo is zero for an item.
	EntryNo int64  `json:"entryNo,omitempty"`
	ItemNo  int64  `json:"itemNo,omitempty"`
	Text    string `json:"-"`
}

// Passages ranges over the whole transcript, newest first: each entry's thinking, its text, and the values in the arguments of its calls.
func (tx Tx) Passages() iter.Seq[Passage] {
	return tx.passages(`SELECT turnNo, at, iif(kind = 'message', role, kind), entryNo, 0, concat_ws(' ', message ->> 'thinking', message ->> 'text',
		iif(role = 'assistant', (SELECT group_concat(iif(json_valid(args), (SELECT group_concat(atom, ' ') FROM json_tree(args)), args), ' ')
			FROM (SELECT value ->> 'args' AS args FROM json_each(message, '$.calls'))), NULL)) FROM entry ORDER BY entryNo DESC`)
}

// ItemPassages does the same for the items of a batch: each one's id, messages, answer and failure.
func (tx Tx) ItemPassages() iter.Seq[Passage] {
	return tx.passages(`SELECT turnNo, at, 'item', 0, itemNo,
		concat_ws(' ', id, (SELECT group_concat(value ->> 'text', ' ') FROM json_each(messages)), output, error, detail) FROM item ORDER BY itemNo DESC`)
}

func (tx Tx) passages(query string) iter.Seq[Passage] {
	return func(yield func(Passage) bool) {
		for row := range tx.Rows(query) {
			var p Passage
			if !row.Scan(&p.TurnNo, col(&p.At), &p.Role, &p.EntryNo, &p.ItemNo, &p.Text) || !yield(p) {
				return
			}
		}
	}
}

// SavedOutput is a call that kept a long stream in a file under calls/. Its Text is the part that the model was shown.
type SavedOutput struct {
	Passage
	RunID string
	Round int
	// File is the call's number, and .out or .err.
	File string
}

// SavedOutputs ranges over the saved outputs, newest first. They have no EntryNo: ReplyOfRound finds that.
func (tx Tx) SavedOutputs() iter.Seq[SavedOutput] {
	return func(yield func(SavedOutput) bool) {
		for row := range tx.Rows(`SELECT turnNo, startedAt, runId, round, callNo || '.' || value, iif(json_valid(record), record ->> ('$.' || value || '.content'), NULL)
			FROM call CROSS JOIN json_each('["out", "err"]')
			WHERE instr(iif(value = 'out', outPath, errPath), 'calls/' || runId || '/' || callNo || '.' || value) ORDER BY call.id DESC`) {
			saved := SavedOutput{Passage: Passage{Role: "output"}}
			if !row.Scan(&saved.TurnNo, col(&saved.At), &saved.RunID, &saved.Round, &saved.File, col(&saved.Text)) || !yield(saved) {
				return
			}
		}
	}
}

// ReplyOfRound is the entry in which a model asked for the calls of a round. A cellNo of zero means the turn's own agent.
func (tx Tx) ReplyOfRound(turnNo, cellNo int64, round int) (entryNo int64) {
	tx.Row("SELECT max(entryNo) FROM entry WHERE thread = ? AND entryNo >= ? AND entryNo < ? AND round = ? AND role = 'assistant'",
		cellNo, tx.EntryAfter(turnNo-1), tx.EntryAfter(turnNo), round).Scan(col(&entryNo))
	return entryNo
}
