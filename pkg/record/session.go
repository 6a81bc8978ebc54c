package record

import "github.com/spore/spore/pkg/base/money"

// SessionMode is the mode that an editor last chose, if any.
func (tx Tx) SessionMode() (mode Mode) {
	tx.Row("SELECT mode FROM session").Scan(&mode)
	return mode
}

// SetSessionMode keeps an editor's choice for when it comes back. No turn reads it.
func (tx Tx) SetSessionMode(mode Mode) { tx.Exec("REPLACE INTO session VALUES (1, ?)", mode) }

// TotalCost is what all turns have cost, with their sub-agents.
func (tx Tx) TotalCost() (cost money.Micros) {
	tx.Row("SELECT sum(treeMicros) FROM turn").Scan(col(&cost))
	return cost
}

// CallResult is the result that the model got for one of its latest calls, once that result is in the conversation.
func (tx Tx) CallResult(turnID, callID string) (text string, found bool) {
	found = tx.Row(`SELECT message ->> 'text' FROM (SELECT * FROM entry WHERE thread = 0 ORDER BY entryNo DESC LIMIT 200)
		JOIN turn USING (turnNo) WHERE turnId = ? AND role = 'tool' AND message ->> 'callId' = ? ORDER BY entryNo DESC`, turnID, callID).Scan(col(&text))
	return text, found
}

// CallArgs is the whole of the arguments of one of the latest calls.
func (tx Tx) CallArgs(runID string, callNo int) (args string) {
	tx.Row("SELECT args FROM call WHERE runId = ? AND callNo = ? ORDER BY id DESC LIMIT 1", runID, callNo).Scan(&args)
	return args
}
