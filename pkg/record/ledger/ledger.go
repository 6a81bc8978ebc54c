// Package ledger is one user's account of model calls, shared by all of their processes.
//
//	hold, err := book.Reserve(ctx, ledger.Claim{Run: id, Least: small, Most: large, Ceilings: limits})
//	// call the model, for at most hold.Amount
//	err = hold.Settle(charge)
//
// A reservation commits before the call leaves, so no crash loses a charge: one whose owner has
// died is charged in full, and marked as estimated. Each scope keeps a running total, so no
// operation reads old calls.
package ledger

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/sqlite"
)

// A call is live while it has an owner, and its cost is then the amount reserved.
const schema = `
CREATE TABLE call (
	id INTEGER PRIMARY KEY, at TEXT NOT NULL, spore TEXT NOT NULL, model TEXT NOT NULL, scopes TEXT NOT NULL,
	owner INTEGER, cost INTEGER NOT NULL, usage TEXT, estimated INTEGER NOT NULL DEFAULT 1, unpriced INTEGER NOT NULL
) STRICT;
CREATE INDEX live ON call (owner) WHERE owner IS NOT NULL;
CREATE TABLE total (scope TEXT PRIMARY KEY, spent INTEGER NOT NULL) STRICT, WITHOUT ROWID`

const shortWAL = 512 << 10

// Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	path    string
	db      *sqlite.DB
	settled *bell.Bell
	owners  *owners
	now     func() time.Time
}

// Open creates the state directory and the ledger in it if need be.
func Open(stateDir string) (*Ledger, error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, err
	}
	settled, err := bell.Open(filepath.Join(stateDir, "ledger.bell"))
	if err != nil {
		return nil, err
	}
	owners, err := joinOwners(filepath.Join(stateDir, "ledger.owners"), settled.Ring)
	if err != nil {
		settled.Close()
		return nil, err
	}
	path := filepath.Join(stateDir, "ledger.sqlite")
	db, err := sqlite.Open(path, sqlite.Schema{Version: 1, Step: func(int) string { return schema }})
	if err != nil {
		owners.leave()
		settled.Close()
		return nil, err
	}
	return &Ledger{path: path, db: db, settled: settled, owners: owners, now: time.Now}, nil
}

// Close must not be called during a Reserve. Holds that are still open are charged in full.
func (l *Ledger) Close() {
	l.owners.leave()
	l.db.Close()
	l.settled.Close()
}

// Leave is Close for a process that is about to exit. It leaves a short WAL as it is: the next opener
// reads that far faster than it could be folded in and started anew, which waits for the disk each time.
func (l *Ledger) Leave() {
	if wal, err := os.Stat(l.path + "-wal"); err != nil || wal.Size() > shortWAL {
		l.Close()
	}
}

// Spent is the cost of the calls that have ended, in the local day and month of now.
func (l *Ledger) Spent(now time.Time) (day, month money.Micros, err error) {
	err = l.db.Write(func(tx *sqlite.Tx) {
		l.reap(tx)
		day, month = spent(tx, dayScope(now)), spent(tx, monthScope(now))
	})
	return day, month, err
}

// Tree is the cost of a turn and its cells, with the calls that were in flight when their broker died. A broker that is
// on its way out still holds them, so Tree waits for it until ctx ends, and then counts what they have reserved.
func (l *Ledger) Tree(ctx context.Context, id string) (total money.Micros, err error) {
	for {
		stamp, inFlight := l.settled.Stamp(), false
		err = l.db.Write(func(tx *sqlite.Tx) {
			live := l.reap(tx)
			total = spent(tx, treeScope(id))
			for _, r := range live {
				if slices.Contains(r.scopes, treeScope(id)) {
					total, inFlight = total+r.amount, true
					l.owners.watch(r.owner)
				}
			}
		})
		if err != nil || !inFlight || l.settled.Wait(ctx, stamp) != nil {
			return total, err
		}
	}
}

func dayScope(now time.Time) string   { return "day " + now.Local().Format(time.DateOnly) }
func monthScope(now time.Time) string { return "month " + now.Local().Format("2006-01") }
func treeScope(id string) string      { return "tree " + id }

func spent(tx *sqlite.Tx, scope string) (total money.Micros) {
	tx.Row("SELECT spent FROM total WHERE scope = ?", scope).Scan(&total)
	return total
}

func count(tx *sqlite.Tx, scopes []string, cost money.Micros) {
	for _, scope := range scopes {
		tx.Exec("INSERT INTO total VALUES (?, ?) ON CONFLICT DO UPDATE SET spent = spent + excluded.spent", scope, cost)
	}
}

type reservation struct {
	id, owner int64
	amount    money.Micros
	scopes    []string
}

// reap charges the reservations of dead owners, and returns the rest.
func (l *Ledger) reap(tx *sqlite.Tx) (live []reservation) {
	var dead []reservation
	for row := range tx.Rows("SELECT id, owner, cost, scopes FROM call INDEXED BY live WHERE owner IS NOT NULL") {
		var r reservation
		row.Scan(&r.id, &r.owner, &r.amount, sqlite.Col(&r.scopes))
		if l.owners.alive(r.owner) {
			live = append(live, r)
		} else {
			dead = append(dead, r)
		}
	}
	for _, r := range dead {
		tx.Exec("UPDATE call SET owner = NULL WHERE id = ?", r.id)
		count(tx, r.scopes, r.amount)
	}
	return live
}
