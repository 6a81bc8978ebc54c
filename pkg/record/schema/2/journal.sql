-- How many bytes of each file in the workspace's journals.d are on record, so that none is taken in twice.
CREATE TABLE journal (name TEXT PRIMARY KEY, folded INTEGER NOT NULL);
