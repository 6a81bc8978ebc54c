package record

import "github.com/spore/spore/pkg/protocol"

// Exchange records a third-party agent's request and its reply.
func (tx Tx) Exchange(run Run, e protocol.Exchange) {
	for _, piece := range e.Pieces {
		if tx.Exec("UPDATE piece SET turnNo = ? WHERE hash = ?", run.TurnNo, piece.Hash).Rows == 0 {
			tx.Exec("INSERT INTO piece (hash, parent, turnNo, text) VALUES (?, ?, ?, ?)", piece.Hash, col(&piece.Parent), run.TurnNo, piece.Text)
		}
	}
	tx.Exec("INSERT INTO exchange (turnNo, at, path, model, status, refusal, chains, reply) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		run.TurnNo, tx.now(), e.Path, col(&e.Model), e.Status, col(&e.Refusal), col(&e.Chains), e.Reply)
}

// pruneExchanges removes the text of exchanges, and keeps their rows. It can select by turn alone, since each turn refers again
// to every piece of text that it uses.
func (tx Tx) pruneExchanges(turnNo int64) {
	tx.Exec("DELETE FROM capture WHERE turnNo <= ?", turnNo)
	if tx.Exec("UPDATE exchange SET chains = '[]', reply = '' WHERE turnNo <= ? AND chains != '[]'", turnNo).Rows > 0 {
		tx.Exec("DELETE FROM piece WHERE turnNo <= ?", turnNo)
	}
}
