// Package record is a spore's state.sqlite: its inbox, turns, conversation, calls and events.
//
//	err := rec.Write(func(tx record.Tx) { tx.Emit(run, event.Round{Index: 1}) })
//
// Each method of Tx is one step, so that a caller can commit several together. Every commit wakes the record's readers, through
// the workspace's bell file (see package bell).
package record

import (
	"cmp"
	"crypto/rand"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/sqlite"
	"github.com/spore/spore/pkg/record/workspace"
)

// Version is the format of state.sqlite. The files of schema/N take a database from N-1 to N,
// and never change once released.
const Version = 3

//go:embed schema
var schemaFiles embed.FS

// emptyRecord is a record of this Version with nothing in it. Copying it takes a tenth of the time that running the schema does.
//
//go:generate go run ./gen empty.sqlite
//go:embed empty.sqlite
var emptyRecord []byte

func schema() sqlite.Schema { return sqlite.Schema{Version: Version, Step: schemaStep} }

func schemaStep(version int) string {
	paths, _ := fs.Glob(schemaFiles, "schema/"+strconv.Itoa(version)+"/*.sql")
	var step strings.Builder
	for _, path := range paths {
		text, _ := schemaFiles.ReadFile(path)
		step.Write(text)
	}
	return step.String()
}

// Record is an open state.sqlite. It is safe for concurrent use.
type Record struct {
	Workspace workspace.Workspace
	// Bell wakes readers after each commit.
	Bell     *bell.Bell
	homeBell *bell.Bell
	db       *sqlite.DB
}

// Tx is a transaction on the record.
type Tx struct {
	*sqlite.Tx
	// Now is the time of everything that the transaction writes.
	Now time.Time
}

// Create makes the record of a workspace that is not yet in its place. The caller syncs the file.
func Create(ws workspace.Workspace) error {
	first, err := bell.Open(ws.Path(workspace.BellFile)) // a reader that comes first could not fill it
	if err != nil {
		return err
	}
	first.Close()
	return os.WriteFile(ws.Path(workspace.State), emptyRecord, 0o644)
}

// placeEmptyRecord is Create for a workspace that others can see already. The file appears whole, and replaces none.
func placeEmptyRecord(path string) error {
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	defer os.Remove(draft) //nolint:errcheck // it is gone if all went well
	if err := cmp.Or(os.WriteFile(draft, emptyRecord, 0o644), atomicfile.Sync(draft)); err != nil {
		return err
	}
	return atomicfile.Move(draft, path, atomicfile.Refuse)
}

// Open opens a workspace's record, and creates it if there has never been one.
func Open(ws workspace.Workspace) (*Record, error) {
	db, err := openDatabase(ws)
	if err != nil {
		return nil, withRemedy(ws, err)
	}
	record := &Record{Workspace: ws, db: db}
	if record.Bell, err = bell.Open(ws.Path(workspace.BellFile)); err == nil && ws.Home != "" {
		record.homeBell, err = bell.Open(workspace.HomeBell(ws.Home))
	}
	if err != nil {
		record.Close()
		return nil, err
	}
	return record, nil
}

// Close releases the record.
func (r *Record) Close() {
	r.closeDatabase()
	for _, open := range []*bell.Bell{r.Bell, r.homeBell} {
		if open != nil {
			open.Close()
		}
	}
}

// Read runs body on one consistent snapshot.
func (r *Record) Read(body func(Tx)) error { return r.noteDamage(r.db.Read(within(body))) }

// Write commits body, and wakes the readers.
func (r *Record) Write(body func(Tx)) error { return r.rung(r.db.Write(within(body))) }

// WriteSynced is a Write that also survives a loss of power.
func (r *Record) WriteSynced(body func(Tx)) error { return r.rung(r.db.WriteSynced(within(body))) }

// Sync makes every commit so far survive a loss of power.
func (r *Record) Sync() error { return r.db.Sync() }

func within(body func(Tx)) func(*sqlite.Tx) {
	return func(tx *sqlite.Tx) { body(Tx{tx, time.Now().UTC().Truncate(time.Millisecond)}) }
}

func (r *Record) rung(err error) error {
	if err == nil {
		r.Ring()
	}
	return r.noteDamage(err)
}

// Ring wakes the readers.
func (r *Record) Ring() {
	r.Bell.Ring()
	if r.homeBell != nil {
		r.homeBell.Ring()
	}
}

// CopyTo writes a consistent copy of the database to a new file, even while a turn runs. The copy is not synced.
func (r *Record) CopyTo(path string) error {
	if err := r.db.CopyTo(path); err != nil {
		return err
	}
	return os.Chmod(path, 0o600)
}

func (tx Tx) now() string { return tx.Now.Format(sqlite.TimeLayout) }

func col[T any](value *T) sqlite.Column[T] { return sqlite.Col(value) }

// Run says whose rows are being written: those of a turn's own agent, or of a sub-agent.
type Run struct {
	ID     string
	TurnID string
	TurnNo int64
	// CellNo is 0 for the spore's own conversation. The tables keep it in a column named thread.
	CellNo int64
}
