package record

import (
	"iter"

	"github.com/spore/spore/pkg/protocol/change"
)

// PathState is how far an undo or a redo has got with one path.
type PathState struct {
	Dir, Path string
	TakenBack bool
	// Merging is the checksum that the file will have after a merge. It shows whether an interrupted action already merged the
	// file.
	Merging string
}

// PathStates ranges over the paths of some turns, as far as their states are known. A path comes once for each change.
func (tx Tx) PathStates(turns []int64) iter.Seq[PathState] {
	return func(yield func(PathState) bool) {
		for row := range tx.Rows("SELECT dir, path, takenBack, merging FROM change WHERE turnNo IN (SELECT value FROM json_each(?)) AND takenBack IS NOT NULL", col(&turns)) {
			var p PathState
			if !row.Scan(&p.Dir, &p.Path, &p.TakenBack, col(&p.Merging)) || !yield(p) {
				return
			}
		}
	}
}

// SetPathState records the state for the changes that some turns made to a path.
func (tx Tx) SetPathState(turns []int64, p PathState) {
	tx.Exec("UPDATE change INDEXED BY change_path SET takenBack = ?, merging = ? WHERE path = ? AND dir = ? AND turnNo IN (SELECT value FROM json_each(?))",
		p.TakenBack, col(&p.Merging), p.Path, p.Dir, col(&turns))
}

// AddContent links the saved copy in a change's Before to every recorded state that is the same version of that file.
func (tx Tx) AddContent(c change.Change) {
	kept := c.Before
	for _, side := range []string{"old", "new"} {
		tx.Exec("UPDATE change SET "+side+" = json_patch("+side+", json_object('sum', ?, 'blob', ?, 'expired', NULL)) "+
			"WHERE path = ? AND dir = ? AND "+side+" ->> 'modified' = ? AND coalesce("+side+" ->> 'size', 0) = ? AND "+
			"coalesce("+side+" ->> 'sum', ?1, '') = coalesce(?1, '')",
			col(&kept.Sum), col(&kept.Blob), c.Path, c.Dir, kept.Modified, kept.Size)
	}
}
