package record

import (
	"bytes"
	"unicode/utf8"

	"github.com/spore/spore/pkg/protocol"
)

// EmitCaptured records a connection, and keeps its Capture out of the event. A command outside any turn
// counts with the latest turn, so that its captures are pruned too.
func (tx Tx) EmitCaptured(run Run, c protocol.Connection) {
	whole := c.Capture
	c.Capture = nil
	tx.Emit(run, c)
	if run.TurnNo == 0 {
		run.TurnNo = tx.LastTurn().TurnNo
	}
	tx.Exec("INSERT INTO capture VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", tx.LastSeq(), run.TurnNo, tx.now(), c.Method, whole.URL, col(&c.Status),
		whole.RequestHeader, textOrBlob(whole.RequestBody), whole.ReplyHeader, textOrBlob(whole.ReplyBody), c.CaptureCut)
}

func textOrBlob(body []byte) any {
	if utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 {
		return string(body)
	}
	return body
}
