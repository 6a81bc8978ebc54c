-- A third-party agent's requests, as chains of pieces that later requests share. turnNo is the last turn to use a piece.
CREATE TABLE piece (hash TEXT PRIMARY KEY, parent TEXT, turnNo INTEGER NOT NULL, text TEXT NOT NULL);

CREATE TABLE exchange (
  exchangeNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, at TEXT NOT NULL, path TEXT NOT NULL, model TEXT,
  status INTEGER NOT NULL, refusal TEXT, chains TEXT NOT NULL, reply TEXT NOT NULL
);

CREATE VIEW exchanges AS SELECT exchangeNo, turnNo, at, path, model, status, refusal, (
  WITH RECURSIVE walk (chain, depth, parent, text) AS (
    SELECT key, 0, piece.parent, text FROM json_each(chains) JOIN piece ON hash = value
    UNION ALL SELECT chain, depth + 1, piece.parent, piece.text FROM walk JOIN piece ON hash = walk.parent
  ) SELECT group_concat(text, '') FROM (SELECT text FROM walk ORDER BY chain, depth DESC)) AS request, reply FROM exchange;
