-- The content that a state's sum names is in the workspace's changes.d, out of the agent's reach.
-- settledNo orders undos for redo; told is 0 while the agent has not heard of one.
CREATE TABLE change (
  changeNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, runId TEXT NOT NULL, callNo INTEGER, at TEXT NOT NULL,
  dir TEXT NOT NULL, path TEXT NOT NULL, kind TEXT NOT NULL, old TEXT, new TEXT, doubt TEXT,
  state TEXT NOT NULL, settledNo INTEGER NOT NULL DEFAULT 0, told INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX change_turn ON change (turnNo);
CREATE INDEX change_untold ON change (turnNo) WHERE told = 0;

CREATE VIEW changes AS SELECT changeNo, turnNo, turnId, runId, callNo, at, dir, path, kind,
  CASE (coalesce(new, old) ->> 'mode') & 61440 WHEN 32768 THEN 'file' WHEN 16384 THEN 'directory' WHEN 40960 THEN 'link' ELSE 'special' END AS type,
  iif(old IS NULL, NULL, coalesce(old ->> 'size', 0)) AS oldBytes, iif(new IS NULL, NULL, coalesce(new ->> 'size', 0)) AS newBytes,
  doubt, state FROM change JOIN turn USING (turnNo);
