package record

import (
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
)

// Spawned is the origin of the message of a sub-agent that runs outside any turn. Its source is the precursor.
const Spawned Origin = "spawn"

// BeginCell records the start of a sub-agent, and returns its number, which is its run's CellNo.
func (tx Tx) BeginCell(run Run, start event.CellStart, answer string) int64 {
	start.CellNo = tx.Exec("INSERT INTO cell (turnNo, runId, callNo, at, precursor, model, cellWs, answer) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		run.TurnNo, run.ID, start.CallNo, tx.now(), start.Precursor, start.Model, start.Dir, col(&answer)).ID
	tx.Emit(run, start)
	return start.CellNo
}

// ChargeCell adds to a sub-agent's cost.
func (tx Tx) ChargeCell(run Run, cost money.Micros) {
	tx.Exec("UPDATE cell SET costMicros = costMicros + ? WHERE cellNo = ?", cost, run.CellNo)
}

// EndCell records a sub-agent's end together with its last event. The ending has an Output only if the answer is kept.
func (tx Tx) EndCell(run Run, ending Ending) {
	end := event.CellEnd{CellNo: run.CellNo, StopReason: ending.StopReason, Kept: ending.Output != "", Error: ending.Error, Detail: ending.Detail}
	tx.Row(`SELECT precursor, cellWs, costMicros / 1e6, ifnull((SELECT round FROM entry WHERE thread = ?1 ORDER BY entryNo DESC LIMIT 1), 0)
		FROM cell WHERE cellNo = ?1`, run.CellNo).Scan(&end.Precursor, &end.Dir, &end.Cost, &end.Rounds)
	tx.Exec(`UPDATE cell SET stopReason = ?, kept = ?, error = ?, detail = ?, continuation = ?, rounds = ?,
		durationMs = round((julianday(?) - julianday(at)) * 86400000) WHERE cellNo = ?`,
		end.StopReason, end.Kept, col(&end.Error), col(&end.Detail), col(&ending.Continuation), end.Rounds, tx.now(), run.CellNo)
	tx.Emit(run, end)
}

// OpenCells returns the runs of the sub-agents that have no recorded end.
func (tx Tx) OpenCells() (runs []Run) {
	for row := range tx.Rows("SELECT runId, turnId, turnNo, cellNo FROM cell JOIN turn USING (turnNo) WHERE cell.stopReason IS NULL") {
		var run Run
		row.Scan(&run.ID, &run.TurnID, &run.TurnNo, &run.CellNo)
		runs = append(runs, run)
	}
	return runs
}
