-- The last turn whose bulk `retain` has pruned. It has one row.
CREATE TABLE pruned (turnNo INTEGER NOT NULL);
INSERT INTO pruned VALUES (0);

-- A payload may belong to no message, so each has a mark of its own.
ALTER TABLE arrival ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX arrival_unpruned ON arrival (inboxNo) WHERE files IS NOT NULL AND due IS NULL AND pruned = 0;

-- Events now stay, so the connections view must not read them all.
CREATE INDEX event_of_connection ON event (runId) WHERE event = 'connection';
CREATE INDEX exchange_unpruned ON exchange (turnNo) WHERE chains != '[]';
