// Package sqlite opens the WAL databases that many of spore's processes share.
//
//	err := db.Write(func(tx *sqlite.Tx) {
//		tx.Exec("INSERT INTO note VALUES (?)", text)
//		tx.Row("SELECT count(*) FROM note").Scan(&count)
//	})
//
// A Tx keeps its first error, does nothing after it, and is then rolled back.
// A commit survives the death of any process; only WriteSynced also waits for the disk.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/fault"
)

const patience = 30 * time.Second

// DB is one connection. It is safe for concurrent use.
type DB struct {
	path       string
	mu         sync.Mutex
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Schema is a database's layout: Step(n) is the SQL that takes it from version n-1 to n.
type Schema struct {
	Version int
	Step    func(version int) string
}

// Open creates or migrates the database if needed. It refuses a database from a newer release, and does not change it.
func Open(path string, schema Schema) (*DB, error) {
	return open(path, "rwc", func(db *DB) error { return db.migrate(schema, 0) })
}

// Reopen is Open for a database that is known to exist. It refuses an emptied file, which SQLite would treat as a new database.
func Reopen(path string, schema Schema) (*DB, error) { return reopen(path, "rw", schema) }

// View is Reopen for reading only. Closing it leaves the WAL as it is, and so never waits for the disk.
func View(path string, schema Schema) (*DB, error) { return reopen(path, "ro", schema) }

func reopen(path, mode string, schema Schema) (*DB, error) {
	// SQLite deletes the WAL of an empty file, and that may be all that is left.
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.DatabaseUnreadable, "cannot read %s: it has been deleted", path)
	case err == nil && info.Size() == 0:
		return nil, emptied(path)
	}
	return open(path, mode, func(db *DB) error { return db.migrate(schema, 1) })
}

func emptied(path string) error {
	return fault.New(fault.DatabaseUnreadable, "cannot read %s: it has been emptied", path)
}

func open(path, mode string, prepare func(*DB) error) (*DB, error) {
	source := url.URL{Scheme: "file", Path: path, RawQuery: fmt.Sprintf("mode=%s&_pragma=busy_timeout(%d)", mode, patience.Milliseconds())}
	pool, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db := &DB{path: path, pool: pool, statements: map[string]*sql.Stmt{}}
	if db.conn, err = pool.Conn(context.Background()); err == nil {
		err = prepare(db)
	}
	if err != nil {
		db.Close()
		return nil, db.explain(err)
	}
	return db, nil
}

func (db *DB) migrate(schema Schema, oldest int) error {
	var version int
	tx := &Tx{db: db}
	tx.Row("PRAGMA user_version").Scan(&version)
	if tx.err == nil && version < oldest {
		return emptied(db.path)
	}
	if version > schema.Version {
		return fault.New(fault.DatabaseTooNew, "%s has format %d, and this release reads up to %d", db.path, version, schema.Version).Hint("upgrade spore")
	}
	tx.Script("PRAGMA synchronous = NORMAL")
	var journal string // a copy made by VACUUM INTO, as in a backup, has no WAL
	tx.Row("PRAGMA journal_mode").Scan(&journal)
	current := version == schema.Version
	if tx.err != nil || current && journal == "wal" {
		return tx.err
	}
	// The switch to WAL does not wait for other openers by itself.
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		tx.Script("PRAGMA journal_mode = WAL")
		if code(tx.err) != codes.SQLITE_BUSY || time.Now().After(deadline) {
			break
		}
		tx.err = nil
	}
	if current && IsReadOnly(tx.err) { // a confined server can still read it
		return nil
	}
	if tx.err != nil || current {
		return tx.err
	}
	return db.upgrade(schema)
}

func (db *DB) upgrade(schema Schema) error {
	return db.Write(func(tx *Tx) {
		var version int
		for tx.Row("PRAGMA user_version").Scan(&version); version < schema.Version; version++ {
			tx.Script(fmt.Sprintf("%s;\nPRAGMA user_version = %d", schema.Step(version+1), version+1))
		}
	})
}

// Read runs body on one consistent snapshot.
func (db *DB) Read(body func(*Tx)) error { return db.transact("BEGIN", body) }

// Write runs body as the only writer, and commits unless the Tx has failed.
func (db *DB) Write(body func(*Tx)) error { return db.transact("BEGIN IMMEDIATE", body) }

// WriteSynced is a Write that also survives a loss of power.
func (db *DB) WriteSynced(body func(*Tx)) error {
	if err := db.Outside("PRAGMA synchronous = FULL"); err != nil {
		return err
	}
	defer db.Outside("PRAGMA synchronous = NORMAL") //nolint:errcheck // staying at FULL is only slower
	return db.Write(body)
}

// CopyTo writes a compacted copy to a new file, and does not wait for the disk.
func (db *DB) CopyTo(path string) error {
	db.mu.Lock() // throughout, so that no commit goes unsynced
	defer db.mu.Unlock()
	ctx := context.Background()
	_, err := db.conn.ExecContext(ctx, "PRAGMA synchronous = OFF; VACUUM INTO ?", path)
	_, restoreErr := db.conn.ExecContext(ctx, "PRAGMA synchronous = NORMAL")
	return db.explain(cmp.Or(err, restoreErr))
}

// Sync makes every commit so far survive a loss of power, including one that is under way. Other transactions need not wait for it.
func (db *DB) Sync() error {
	db.mu.Lock()
	path, err := filepath.EvalSymlinks(db.path) // the WAL is beside a link's target
	db.mu.Unlock()
	if err != nil {
		return err
	}
	return atomicfile.Sync(path + "-wal") // SQLite holds no lock on this file, which closing another descriptor of it would drop
}

// Outside runs a statement that cannot be part of a transaction, such as some pragmas.
func (db *DB) Outside(query string, args ...any) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	_, err := db.conn.ExecContext(context.Background(), query, args...)
	return db.explain(err)
}

func (db *DB) transact(begin string, body func(*Tx)) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	tx := &Tx{db: db}
	if tx.Exec(begin); tx.err == nil {
		body(tx)
	}
	if tx.Exec("COMMIT"); tx.err != nil {
		(&Tx{db: db}).Exec("ROLLBACK")
	}
	return db.explain(tx.err)
}

// Close releases the database. The last process to do so folds the WAL into the file.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, statement := range db.statements {
		_ = statement.Close()
	}
	if db.conn != nil {
		_ = db.conn.Close()
	}
	_ = db.pool.Close()
}

// IsReadOnly reports whether an error came from writing to a View, as a migration would.
func IsReadOnly(err error) bool { return code(err) == codes.SQLITE_READONLY }

func code(err error) int {
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

func (db *DB) explain(err error) error {
	switch code(err) {
	case 0:
		return err
	case codes.SQLITE_FULL, codes.SQLITE_IOERR:
		return fault.New(fault.DiskFull, "cannot write %s: %w", db.path, err).Hint("check the disk, and free some space")
	case codes.SQLITE_NOTADB, codes.SQLITE_CORRUPT, codes.SQLITE_CANTOPEN:
		return fault.New(fault.DatabaseUnreadable, "cannot read %s: %w", db.path, err)
	}
	return fmt.Errorf("%s: %w", db.path, err)
}
