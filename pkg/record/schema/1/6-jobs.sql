-- said counts the messages that a job sent while it ran.
CREATE TABLE job (
  jobNo INTEGER PRIMARY KEY, name TEXT NOT NULL, run TEXT NOT NULL, turnNo INTEGER NOT NULL, wallMs INTEGER NOT NULL,
  pid INTEGER NOT NULL DEFAULT 0, startedAt TEXT NOT NULL, endedAt TEXT, status TEXT NOT NULL, exit INTEGER, signal INTEGER,
  stopping INTEGER NOT NULL DEFAULT 0, said INTEGER NOT NULL DEFAULT 0, inboxNo INTEGER, detail TEXT, replyTo TEXT, mode TEXT,
  command TEXT NOT NULL
);
CREATE INDEX job_ended ON job (endedAt);

CREATE VIEW jobs AS SELECT jobNo, name, run, turnNo, command, wallMs, pid, startedAt, endedAt, status, exit, signal,
  detail, said, inboxNo FROM job;
