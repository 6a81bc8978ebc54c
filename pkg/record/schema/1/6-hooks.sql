-- One request to a webhook. It is held while due is set, and delivered once inboxNo is.
CREATE TABLE arrival (
  arrivalNo INTEGER PRIMARY KEY, at TEXT NOT NULL, lastAt TEXT NOT NULL, hook TEXT NOT NULL, outcome TEXT NOT NULL,
  times INTEGER NOT NULL DEFAULT 1, event TEXT, ref TEXT, key TEXT, due TEXT, routed INTEGER NOT NULL DEFAULT 0,
  capped INTEGER NOT NULL DEFAULT 0, batch TEXT, replaced INTEGER NOT NULL DEFAULT 0, inboxNo INTEGER,
  summary TEXT, detail TEXT, files TEXT
);
CREATE INDEX arrival_hook ON arrival (hook, lastAt);
CREATE INDEX arrival_key ON arrival (hook, key) WHERE key IS NOT NULL;
CREATE INDEX arrival_held ON arrival (hook, due) WHERE due IS NOT NULL;
CREATE INDEX arrival_sent ON arrival (hook, inboxNo) WHERE inboxNo IS NOT NULL;
CREATE INDEX arrival_dropped ON arrival (hook, outcome) WHERE key IS NULL;

CREATE VIEW hooks AS SELECT arrivalNo, arrival.at, lastAt, hook, outcome, times, event, ref, due, inboxNo, turnNo, summary, detail, arrival.files
  FROM arrival LEFT JOIN message USING (inboxNo);
