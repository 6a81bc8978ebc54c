-- The requests and replies of the hosts that a definition lists under capture. seq is that of the connection's event.
CREATE TABLE capture (
  seq INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, at TEXT NOT NULL, method TEXT NOT NULL, url TEXT NOT NULL, status INTEGER,
  requestHeader TEXT NOT NULL, requestBody BLOB, replyHeader TEXT NOT NULL, replyBody BLOB, cut INTEGER NOT NULL
);

CREATE VIEW captures AS SELECT * FROM capture;
