package record

import (
	"time"

	"github.com/spore/spore/pkg/protocol"
)

// BeginCall records a tool call before it runs, and returns its row.
func (tx Tx) BeginCall(run Run, round int, call protocol.ToolCall) int64 {
	return tx.Exec("INSERT INTO call (turnNo, runId, callNo, round, tool, startedAt, args) VALUES (?, ?, ?, ?, ?, ?, ?)",
		run.TurnNo, run.ID, call.No, round, call.Name, tx.now(), call.Args).ID
}

// EndCall records what the call in a row did.
func (tx Tx) EndCall(row int64, result protocol.ToolResult, took time.Duration) {
	tx.Exec("UPDATE call SET durationMs = ?, outcome = ?, exit = ?, outPath = ?, errPath = ?, record = ? WHERE id = ?",
		took.Milliseconds(), result.Outcome, result.Exit, col(&result.OutPath), col(&result.ErrPath), col(&result.Record), row)
}
