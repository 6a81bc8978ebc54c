-- The version of each file that an agent last read or wrote, so that a write can refuse to drop a later change.
CREATE TABLE seen (
  thread INTEGER NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL, encoding TEXT, PRIMARY KEY (thread, path)
) WITHOUT ROWID;
CREATE INDEX change_path ON change (path);
