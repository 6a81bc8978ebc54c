// Package memory searches a spore's notes in data/memory/, and the messages that were removed from its context.
//
//	notes := memory.Look(ws.Dir)
//	index, err := memory.Open(path)
//	problems, err := index.Update(ctx, time.Second, notes, past)
//	hits, err := index.Search("which port does staging use?", 5, 0)
//
// The index can always be rebuilt, so it may be deleted whenever no turn runs. It is not safe for concurrent use.
package memory

import (
	"context"
	"crypto/sha256"
	"maps"
	"strings"

	"github.com/spore/spore/pkg/record/sqlite"
)

// FTS5 gets terms that are already analysed, and keeps only which passages have each.
// The counts that BM25 needs are kept beside it, since FTS5 would walk a term's whole list for them.
const schema = `
CREATE TABLE state (
  passages INTEGER NOT NULL, terms INTEGER NOT NULL, files BLOB, saidTo INTEGER NOT NULL, space TEXT NOT NULL, embeddedTo INTEGER NOT NULL
);
INSERT INTO state VALUES (0, 0, NULL, 0, '', 0);
CREATE TABLE file (fileNo INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, problem TEXT NOT NULL);
CREATE TABLE passage (
  passageNo INTEGER PRIMARY KEY AUTOINCREMENT, fileNo INTEGER NOT NULL, place INTEGER NOT NULL, hash BLOB NOT NULL, terms TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX passage_file ON passage (fileNo);
CREATE INDEX passage_hash ON passage (hash);
CREATE VIRTUAL TABLE posting USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = ascii);
CREATE TABLE term (term TEXT PRIMARY KEY, passages INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE vector (hash BLOB PRIMARY KEY, numbers BLOB)`

// transcript is the fileNo of a passage that comes from the conversation. Its place is then an entry number, not a line.
const transcript = 0

// Index is an open index.
type Index struct {
	db    *sqlite.DB
	words analyser
}

// hash names a passage's text.
type hash [16]byte

func hashOf(text string) hash {
	sum := sha256.Sum256([]byte(text))
	return hash(sum[:len(hash{})])
}

// Open makes the index if there is none.
func Open(path string) (*Index, error) {
	db, err := sqlite.Open(path, sqlite.Schema{Version: 1, Step: func(int) string { return schema }})
	if err != nil {
		return nil, err
	}
	return &Index{db, analyser{}}, nil
}

// Close releases the index.
func (x *Index) Close() { x.db.Close() }

// edit is a transaction that keeps the counts in step with the passages.
type edit struct {
	*sqlite.Tx
	ctx             context.Context
	words           analyser
	passages, terms int
	// having is the change in how many passages have each term.
	having map[string]*tally
	serial int
}

const maxTallies = 50_000

type tally struct{ change, lastSerial int }

func (x *Index) edit(ctx context.Context, body func(*edit)) error {
	return x.db.Write(func(tx *sqlite.Tx) {
		e := &edit{Tx: tx, ctx: ctx, words: x.words, having: map[string]*tally{}}
		body(e)
		e.saveTallies()
		tx.Exec("UPDATE state SET passages = passages + ?, terms = terms + ?", e.passages, e.terms)
	})
}

func (e *edit) stopped() bool {
	e.Fail(e.ctx.Err())
	return e.Failed()
}

func (e *edit) saveTallies() {
	changes := make(map[string]int, len(e.having))
	for term, counted := range e.having {
		changes[term] = counted.change
	}
	clear(e.having)
	e.Exec(`INSERT INTO term SELECT key, value FROM json_each(?) WHERE true
		ON CONFLICT DO UPDATE SET passages = passages + excluded.passages`, sqlite.Col(&changes))
	maps.DeleteFunc(changes, func(_ string, change int) bool { return change > 0 })
	e.Exec("DELETE FROM term WHERE passages = 0 AND term IN (SELECT key FROM json_each(?))", sqlite.Col(&changes))
}

func (e *edit) count(terms []string, sign int) {
	e.passages, e.terms, e.serial = e.passages+sign, e.terms+sign*len(terms), e.serial+1
	for _, term := range terms {
		counted := e.having[term]
		if counted == nil {
			counted = new(tally)
			e.having[term] = counted
		}
		if counted.lastSerial != e.serial {
			counted.change, counted.lastSerial = counted.change+sign, e.serial
		}
	}
	if len(e.having) > maxTallies {
		e.saveTallies()
	}
}

// add stores a text, and indexes it under the given words.
func (e *edit) add(fileNo, place int64, words, text string) {
	terms, sum := e.words.terms(words), hashOf(text)
	joined := strings.Join(terms, " ")
	no := e.Exec("INSERT INTO passage VALUES (NULL, ?, ?, ?, ?, ?)", fileNo, place, sum[:], joined, text).ID
	e.Exec("INSERT INTO posting (rowid, terms) VALUES (?, ?)", no, joined)
	e.count(terms, +1)
}

func (e *edit) remove(passageNo int64) {
	var terms string
	e.Row("SELECT terms FROM passage WHERE passageNo = ?", passageNo).Scan(&terms)
	e.Exec("DELETE FROM passage WHERE passageNo = ?", passageNo)
	e.Exec("INSERT INTO posting (posting, rowid, terms) VALUES ('delete', ?, ?)", passageNo, terms)
	e.count(strings.Fields(terms), -1)
}
