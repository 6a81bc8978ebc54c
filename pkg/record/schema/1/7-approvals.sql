CREATE TABLE approval (
  approvalNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, runId TEXT NOT NULL, callNo INTEGER, askedAt TEXT NOT NULL,
  kind TEXT NOT NULL, subject TEXT, title TEXT NOT NULL, answeredAt TEXT, verdict TEXT, answeredBy TEXT
);
CREATE INDEX approval_open ON approval (turnNo) WHERE verdict IS NULL;

-- The mode that an editor last chose. It has one row at most.
CREATE TABLE session (id INTEGER PRIMARY KEY CHECK (id = 1), mode TEXT NOT NULL);

-- A runner that dies leaves its requests open, but no one can answer them.
CREATE VIEW approvals AS SELECT approvalNo, turnNo, turnId, runId, callNo, askedAt, kind, subject, title, answeredAt,
  coalesce(verdict, iif(stopReason IS NULL, 'pending', 'unanswered')) AS verdict, answeredBy
  FROM approval JOIN turn USING (turnNo);
