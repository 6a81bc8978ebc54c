CREATE TABLE message (
  inboxNo INTEGER PRIMARY KEY, at TEXT NOT NULL, origin TEXT NOT NULL, source TEXT, requestId TEXT,
  replyTo TEXT, traceparent TEXT, unsafe INTEGER NOT NULL, schema TEXT, mode TEXT, servers TEXT,
  turnNo INTEGER, files TEXT, text TEXT NOT NULL
);
CREATE UNIQUE INDEX message_request ON message (requestId) WHERE requestId IS NOT NULL;

CREATE TABLE control (
  controlNo INTEGER PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, turnNo INTEGER NOT NULL,
  inboxTo INTEGER NOT NULL, dimension TEXT, amount INTEGER NOT NULL
);

CREATE TABLE turn (
  turnNo INTEGER PRIMARY KEY, turnId TEXT NOT NULL, startedAt TEXT NOT NULL, endedAt TEXT, stopReason TEXT,
  error TEXT, model TEXT, confinement TEXT, origin TEXT, source TEXT, traceparent TEXT,
  inboxFrom INTEGER NOT NULL, inboxTo INTEGER NOT NULL, firstSeq INTEGER NOT NULL, lastSeq INTEGER,
  rounds INTEGER NOT NULL DEFAULT 0, ownMicros INTEGER NOT NULL DEFAULT 0, treeMicros INTEGER NOT NULL DEFAULT 0,
  settled INTEGER NOT NULL DEFAULT 1, usage TEXT, detail TEXT, because TEXT, continuation TEXT, deliverables TEXT, output TEXT
);

-- Thread 0 is the spore's own conversation; each cell has another.
CREATE TABLE entry (
  entryNo INTEGER PRIMARY KEY, thread INTEGER NOT NULL, turnNo INTEGER NOT NULL, round INTEGER NOT NULL, at TEXT NOT NULL,
  kind TEXT NOT NULL, role TEXT NOT NULL, tokens INTEGER NOT NULL, message TEXT NOT NULL, native TEXT
);
CREATE INDEX entry_thread ON entry (thread);

CREATE TABLE context (thread INTEGER PRIMARY KEY, state TEXT);

CREATE TABLE event (
  seq INTEGER PRIMARY KEY, at TEXT NOT NULL, runId TEXT NOT NULL, turnId TEXT NOT NULL, event TEXT NOT NULL, payload TEXT NOT NULL
);

CREATE TABLE call (
  id INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, runId TEXT NOT NULL, callNo INTEGER NOT NULL, round INTEGER NOT NULL,
  tool TEXT NOT NULL, startedAt TEXT NOT NULL, durationMs INTEGER, outcome TEXT, exit INTEGER,
  outPath TEXT, errPath TEXT, args TEXT NOT NULL, record TEXT
);

CREATE TABLE charge (
  chargeNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, runId TEXT NOT NULL, at TEXT NOT NULL, model TEXT NOT NULL,
  inputTokens INTEGER NOT NULL, outputTokens INTEGER NOT NULL, thinkingTokens INTEGER NOT NULL,
  cacheWriteTokens INTEGER NOT NULL, cacheReadTokens INTEGER NOT NULL, costMicros INTEGER NOT NULL,
  estimated INTEGER NOT NULL, unpriced INTEGER NOT NULL, elapsedMs INTEGER NOT NULL
);

CREATE TABLE bound (
  limitNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, at TEXT NOT NULL, dimension TEXT NOT NULL,
  soft REAL NOT NULL, hard REAL NOT NULL, why TEXT NOT NULL
);

CREATE VIEW turns AS SELECT turnNo, turnId, turnId AS runId, startedAt, endedAt, stopReason,
  stopReason IN ('answer', 'question', 'quiet') AS concluded, because, output, error, detail, rounds,
  ownMicros, ownMicros / 1e6 AS ownUsd, treeMicros, treeMicros / 1e6 AS treeUsd,
  usage ->> 'input' AS inputTokens, usage ->> 'output' AS outputTokens, usage ->> 'thinking' AS thinkingTokens,
  usage ->> 'cacheWrite' AS cacheWriteTokens, usage ->> 'cacheRead' AS cacheReadTokens,
  inboxFrom, inboxTo, settled, model, confinement, origin, source, continuation, deliverables, traceparent FROM turn;

CREATE VIEW inbox AS SELECT inboxNo, at, text, files, origin, source, requestId, replyTo, traceparent, unsafe, mode,
  turnNo, turnNo IS NOT NULL AS consumed FROM message;

CREATE VIEW transcript AS SELECT entryNo, turnNo, turnId, nullif(thread, 0) AS cellNo, round, at, kind, role,
  message ->> 'text' AS text, message FROM entry JOIN turn USING (turnNo);

CREATE VIEW events AS SELECT seq, 1 AS v, at, runId, turnId, event, payload FROM event;

CREATE VIEW calls AS SELECT runId, callNo, turnNo, turnId, round, tool, args, call.startedAt, durationMs, outcome, exit,
  outcome = 'refused' AS refused, outPath, errPath, record FROM call JOIN turn USING (turnNo);

CREATE VIEW model_calls AS SELECT *, costMicros / 1e6 AS costUsd FROM charge;

CREATE VIEW limits AS SELECT limitNo, turnNo, turnId, at, dimension, soft, hard, why FROM bound JOIN turn USING (turnNo);
