-- takenBack says of each path what state says of the whole turn, since an undo may leave some alone. It is NULL if unknown.
-- merging is the sum of a merge that is about to be written, so that a second try does not merge again.
ALTER TABLE change ADD COLUMN takenBack INTEGER DEFAULT 0;
ALTER TABLE change ADD COLUMN merging TEXT;
UPDATE change SET takenBack = NULL WHERE state = 'undone' OR settledNo > 0;

-- How much content each turn keeps in changes.d. A turn with no row has yet to be added up.
CREATE TABLE kept (turnNo INTEGER PRIMARY KEY, bytes INTEGER NOT NULL, buildBytes INTEGER NOT NULL);
CREATE TRIGGER kept_added AFTER INSERT ON change BEGIN DELETE FROM kept WHERE turnNo = NEW.turnNo; END;
CREATE TRIGGER kept_changed AFTER UPDATE OF old, new ON change BEGIN DELETE FROM kept WHERE turnNo = NEW.turnNo; END;
CREATE TRIGGER kept_pruned AFTER DELETE ON change BEGIN DELETE FROM kept WHERE turnNo = OLD.turnNo; END;
