-- A connection that lasts has two events. Its row is the later one.
CREATE VIEW connections AS SELECT seq, at, turnNo, turnId, runId, payload ->> 'callNo' AS callNo, payload ->> 'via' AS via,
  payload ->> 'host' AS host, payload ->> 'port' AS port, payload ->> 'address' AS address,
  payload ->> 'method' AS method, payload ->> 'path' AS path, payload ->> 'status' AS status,
  payload ->> 'sent' AS sentBytes, payload ->> 'received' AS receivedBytes, payload ->> 'durationMs' AS durationMs,
  payload ->> 'allowed' AS allowed, payload ->> 'rule' AS rule, payload ->> 'secrets' AS secrets,
  payload ->> 'error' AS error, payload ->> 'allow' AS allowWith,
  payload ->> 'private' IS 1 AS private, payload ->> 'open' IS 1 AS open
  FROM (SELECT max(seq) AS seq, at, turnId, runId, payload FROM event WHERE event = 'connection' GROUP BY runId, payload ->> 'no')
  LEFT JOIN turn USING (turnId);
