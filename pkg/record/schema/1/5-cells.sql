-- A cell's number is also its thread.
CREATE TABLE cell (
  cellNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, runId TEXT NOT NULL UNIQUE, callNo INTEGER NOT NULL, at TEXT NOT NULL,
  precursor TEXT NOT NULL, model TEXT NOT NULL, cellWs TEXT NOT NULL, answer TEXT, stopReason TEXT, kept INTEGER, error TEXT,
  detail TEXT, continuation TEXT, rounds INTEGER, costMicros INTEGER NOT NULL DEFAULT 0, durationMs INTEGER
);
CREATE INDEX cell_open ON cell (cellNo) WHERE stopReason IS NULL;

CREATE VIEW cells AS SELECT cellNo, turnNo, turnId, runId, callNo, at, precursor, cell.model, origin, cellWs, answer,
  cell.stopReason, kept, cell.error, cell.detail, cell.continuation, cell.rounds, costMicros, costMicros / 1e6 AS costUsd, durationMs
  FROM cell JOIN turn USING (turnNo);
