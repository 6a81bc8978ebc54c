package record

import (
	"crypto/sha256"

	"github.com/spore/spore/pkg/protocol"
)

// Prompt records what a run is told before any message, and the text of the definition that it runs under.
func (tx Tx) Prompt(run Run, definition string, prompt protocol.Prompt) {
	var tools string
	if len(prompt.Tools) > 0 {
		tools = tx.encode(prompt.Tools)
	}
	tx.Exec("INSERT INTO prompt (turnNo, runId, definitionNo, systemNo, toolsNo) VALUES (?, ?, nullif(?, 0), nullif(?, 0), nullif(?, 0))",
		run.TurnNo, run.ID, tx.document(definition), tx.document(prompt.System), tx.document(tools))
}

// document stores a text unless it is there already, and returns its number. The empty text has none.
func (tx Tx) document(text string) (documentNo int64) {
	sum := sha256.Sum256([]byte(text))
	if text == "" || tx.Row("SELECT documentNo FROM document WHERE sum = ?", sum[:]).Scan(&documentNo) {
		return documentNo
	}
	return tx.Exec("INSERT INTO document (sum, text) VALUES (?, ?)", sum[:], text).ID
}
