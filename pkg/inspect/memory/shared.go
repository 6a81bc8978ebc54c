package memory

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	sharedSchema = "CREATE TABLE vector (hash BLOB NOT NULL, space TEXT NOT NULL, keptAt INTEGER NOT NULL, numbers BLOB NOT NULL, PRIMARY KEY (hash, space))"
	// unusedLife is how long an unused vector is kept. One conversation's index may not have reached a passage that another has
	// embedded.
	unusedLife = 7 * 24 * time.Hour
)

// Shared holds the vectors of the notes, so that a spore's conversations pay for each only once. It only saves money, so its
// errors never fail a search. A nil Shared is empty.
type Shared struct{ db *sqlite.DB }

// OpenShared makes the file if there is none.
func OpenShared(path string) (*Shared, error) {
	db, err := sqlite.Open(path, sqlite.Schema{Version: 1, Step: func(int) string { return sharedSchema }})
	if err != nil {
		return nil, err
	}
	return &Shared{db}, db.Outside("PRAGMA temp_store = MEMORY; SELECT 1 FROM vector LIMIT 1")
}

// fill gives the passages the vectors that it has.
func (s *Shared) fill(space string, dimensions int, batch []*unembedded) {
	if s == nil {
		return
	}
	_ = s.db.Read(func(tx *sqlite.Tx) {
		for _, p := range batch {
			var numbers []byte
			if tx.Row("SELECT numbers FROM vector WHERE hash = ? AND space = ?", p.hash[:], space).Scan(&numbers) && len(numbers) == 4*dimensions {
				p.vector = make([]float32, dimensions)
				_, _ = binary.Decode(numbers, binary.LittleEndian, p.vector)
			}
		}
	})
}

// add leaves out a conversation's own messages.
func (s *Shared) add(space string, batch []*unembedded) {
	if s == nil {
		return
	}
	_ = s.db.Write(func(tx *sqlite.Tx) {
		for _, p := range batch {
			if !p.said {
				tx.Exec("REPLACE INTO vector VALUES (?, ?, ?, ?)", p.hash[:], space, time.Now().Unix(), p.numbers())
			}
		}
	})
}

// prune deletes the old vectors of passages that are gone.
func (s *Shared) prune(x *Index) {
	if s == nil {
		return
	}
	var old [][]byte
	_ = s.db.Read(func(tx *sqlite.Tx) {
		for row := range tx.Rows("SELECT hash FROM vector WHERE keptAt < ?", time.Now().Add(-unusedLife).Unix()) {
			var sum []byte
			row.Scan(&sum)
			old = append(old, sum)
		}
	})
	err := x.db.Read(func(tx *sqlite.Tx) {
		old = slices.DeleteFunc(old, func(sum []byte) (inUse bool) {
			tx.Row("SELECT EXISTS (SELECT 1 FROM passage WHERE hash = ?)", sum).Scan(&inUse)
			return inUse
		})
	})
	if err == nil && len(old) > 0 {
		_ = s.db.Write(func(tx *sqlite.Tx) {
			for _, sum := range old {
				tx.Exec("DELETE FROM vector WHERE hash = ?", sum)
			}
		})
	}
}
