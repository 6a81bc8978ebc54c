CREATE TABLE command (
  commandNo INTEGER PRIMARY KEY, runId TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, startedAt TEXT NOT NULL,
  durationMs INTEGER, exit INTEGER, error TEXT, argv TEXT NOT NULL
);

CREATE VIEW commands AS SELECT * FROM command;

-- nextAt is set while a delivery is pending.
CREATE TABLE delivery (
  deliveryNo INTEGER PRIMARY KEY, key TEXT NOT NULL, at TEXT NOT NULL, turnNo INTEGER, origin TEXT NOT NULL, source TEXT,
  address TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, parts INTEGER NOT NULL DEFAULT 0, nextAt TEXT, deliveredAt TEXT,
  error TEXT, notice TEXT
);
CREATE UNIQUE INDEX delivery_key ON delivery (key, address);
CREATE INDEX delivery_pending ON delivery (nextAt) WHERE nextAt IS NOT NULL;

CREATE VIEW deliveries AS SELECT deliveryNo, at, turnNo, origin, source, address,
  CASE WHEN deliveredAt IS NOT NULL THEN 'delivered' WHEN nextAt IS NOT NULL THEN 'pending' ELSE 'failed' END AS state,
  attempts, nextAt, deliveredAt, error, notice FROM delivery;

CREATE TABLE firing (
  firingNo INTEGER PRIMARY KEY, schedule TEXT NOT NULL, due TEXT NOT NULL, at TEXT NOT NULL, outcome TEXT NOT NULL,
  inboxNo INTEGER, detail TEXT
);
CREATE UNIQUE INDEX firing_slot ON firing (schedule, due);
CREATE INDEX firing_fired ON firing (at) WHERE outcome = 'fired';

-- The latest firing of each schedule that exists.
CREATE TABLE slot (schedule TEXT PRIMARY KEY, firingNo INTEGER NOT NULL) WITHOUT ROWID;

CREATE VIEW firings AS SELECT firingNo, schedule, due, firing.at, outcome, inboxNo, turnNo, detail FROM firing LEFT JOIN message USING (inboxNo);
